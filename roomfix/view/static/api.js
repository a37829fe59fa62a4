// Talks to the server.

export class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.isConflict = status === 409;
  }
}

export async function request(path, options) {
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new Refusal("roomfix view does not answer: is it still running?");
  });
  if (!response.ok) throw new Refusal(await response.text(), response.status);
  return response;
}

export const address = (path, query) => `${path}?${new URLSearchParams(query)}`;

export const get = async (path, query = {}) => (await request(address(path, query))).json();

export async function post(path, body = {}) {
  const headers = { "Content-Type": "application/json" };
  return (await request(path, { method: "POST", headers, body: JSON.stringify(body) })).json();
}

/** Calls `work` again and again, with a pause between, until it returns false or `signal` is aborted. */
export async function repeat(signal, pauseMs, work) {
  while (!signal.aborted && (await work()) !== false) {
    await new Promise((resolve) => setTimeout(resolve, pauseMs));
  }
}

/** Runs `work` for one value at a time. Of the values that come meanwhile, only the newest is kept. */
export function newestOnly(work) {
  let waiting = null;
  let busy = false;
  return async (value) => {
    waiting = { value };
    if (busy) return;
    busy = true;
    try {
      while (waiting) {
        const next = waiting.value;
        waiting = null;
        await work(next);
      }
    } finally {
      busy = false;
    }
  };
}
