// Builds elements. Text only ever becomes text nodes, so no name is read as markup.

/** `selector` is a tag with classes, as in "button.primary". Children that are null, false or "" are left out. */
export function h(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = Object.assign(document.createElement(tag), properties);
  element.classList.add(...classes);
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

/** An element that is built anew only when its data changes, so that polling spoils no click and no typing. */
export function region(build) {
  const element = h("div.contents");
  let shown;
  element.show = (data) => {
    const text = JSON.stringify(data);
    if (text !== shown) fill(element, build(data));
    shown = text;
  };
  return element;
}

export const byId = (id) => document.getElementById(id);
