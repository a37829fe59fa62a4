"""A robot's trip to a room. `roomfix goto` runs it, so the page makes the same checks as the command."""

import subprocess
import sys
from pathlib import Path
from threading import Thread


class Trip:
    def __init__(self, site: Path, namespace: str, room: str) -> None:
        self.room = room
        self.state = "under way"
        """Then "done", "cancelled" or "failed"."""
        self.message = ""
        """The command's last line."""
        command = [sys.executable, "-m", "roomfix", "goto", f"--namespace={namespace}", "--", str(site), room]
        self._process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        self._cancelled = False
        self._reader = Thread(target=self._follow, name="trip", daemon=True)
        self._reader.start()

    @property
    def is_over(self) -> bool:
        return not self._reader.is_alive()

    def cancel(self) -> None:
        """Returns when the command has cancelled its goal, or has given up on that."""
        self._cancelled = not self.is_over
        self._process.terminate()
        self._reader.join()

    def _follow(self) -> None:
        with self._process as process:
            for line in process.stdout or ():
                self.message = line.strip().removeprefix("error: ") or self.message
        if process.returncode == 0:
            self.state = "done"
        elif self._cancelled and process.returncode != 1:
            self.state, self.message = "cancelled", ""
        else:
            self.state = "failed"
