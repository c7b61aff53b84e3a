"""Takes still frames from a video."""

from collections.abc import Sequence
from pathlib import Path

import av
from PIL import Image

from data_pipelines.base.errors import CadanError

_LONGEST_SIDE = 640  # Enough for a person to judge by, and more than any encoder takes.


def read_frames(path: Path, times: Sequence[float]) -> list[Image.Image | None]:
    """The first frame at or after each time in seconds, or None where the video has ended."""
    try:
        with path.open("rb") as file, av.open(file, "r", metadata_errors="ignore") as container:
            if not container.streams.video:
                raise CadanError(f"{path}: it has no picture. Give the video, not its sound track.")
            return [_frame_at(container, seconds) for seconds in times]
    except (av.FFmpegError, OSError) as error:
        raise CadanError(
            f"{path}: not readable as a video ({error.strerror}). Download or convert it again."
        ) from None


def _frame_at(container: av.container.InputContainer, seconds: float) -> Image.Image | None:
    if container.duration is not None and seconds * av.time_base > container.duration:
        return None
    # Comments count from the start of playback, which need not be the file's time zero.
    target = seconds + (container.start_time or 0) / av.time_base
    container.seek(round(target * av.time_base))  # To the key frame before.
    for frame in container.decode(video=0):
        if frame.time is not None and frame.time >= target:
            image = frame.to_image()
            image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
            return image
    return None
