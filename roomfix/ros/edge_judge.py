"""An edge server's answer to one request. Nothing in a request is trusted."""

import textwrap
from dataclasses import replace

from roomfix_msgs.msg import EdgeAnswer, EdgeRequest

from roomfix.core.errors import InputError
from roomfix.core.readings import Frame
from roomfix.core.results import Sighting
from roomfix.core.settings.recognizer import RecognizerSettings
from roomfix.io.fields import Message
from roomfix.ros.edge_messages import from_jpeg, unpacked, view_from
from roomfix.ros.messages import sighting_message
from roomfix.site.site import Site
from roomfix.site.vision import differences, fingerprint
from roomfix.vision.glimpse import Glimpse

_ENVELOPE = 4096
_LONGEST_REFUSAL = 300


class EdgeJudge:
    def __init__(self, site: Site, settings: RecognizerSettings) -> None:
        # Frames of several robots arrive in turn, and none may be answered from another's features.
        self._recognizer = site.recognizer(settings.model_copy(update={"skip_unchanged": False}))
        self._fingerprint = fingerprint(site)
        self.site_name = site.path.resolve().name
        transform = self._recognizer.transform
        self._most_bytes = _ENVELOPE + max(self._recognizer.code_size, 3 * transform.width * transform.height)

    def read(self, data: bytes) -> Message:
        """The request, or InputError where there is not even an id to answer to."""
        if len(data) > self._most_bytes:
            raise InputError(f"a request of over {self._most_bytes} bytes")
        return unpacked(data, EdgeRequest)

    def answer(self, request: Message) -> Message:
        try:
            self._check_site(request.site)
            return EdgeAnswer(id=request.id, sighting=sighting_message(self._judge(request), rooms=()))
        except InputError as error:
            refusal = str(error)
        except Exception as error:
            # Numbers that no camera gives may fail anywhere in a model, and other robots depend on this node.
            refusal = f"a request that cannot be judged ({error!r})"
        return EdgeAnswer(id=request.id, refusal=textwrap.shorten(refusal, _LONGEST_REFUSAL))

    def _check_site(self, theirs: str) -> None:
        if parts := differences(self._fingerprint, theirs):
            raise InputError(
                f"another site than the server's {self.site_name!r}: they differ in {', '.join(parts)}"
            )

    def _judge(self, request: Message) -> Sighting:
        camera, heading = view_from(request)
        glimpse = Glimpse(0.0, bytes(request.code), heading, camera)
        if request.picture:
            frame = Frame(0.0, from_jpeg(bytes(request.picture), self._recognizer.transform))
            glimpse = replace(glimpse, code=self._recognizer.glimpse(frame).code)
        return self._recognizer.judge(glimpse)
