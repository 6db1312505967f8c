"""The gallery that the page may change, opened and published again as the commands do."""

from collections.abc import Iterator
from contextlib import contextmanager

from gaitwatch.gallery.store import Gallery
from gaitwatch.service import hosting
from gaitwatch.service.settings import ServiceSettings
from gaitwatch.sync.host import Host
from gaitwatch.types import GaitwatchError

NO_GALLERY = 'this box has no gallery; put gallery = "FOLDER" at the top of its settings file'
NOT_PUBLISHED = "the change is saved, but the boxes will not get it until it is published"
MOVED = "this gallery has been moved or copied, so it is not published; see `gallery publish --out`"


def own_gallery(settings: ServiceSettings) -> Gallery:
    """That of the people who were enrolled at this machine."""
    if not settings.local_gallery:
        raise GaitwatchError(NO_GALLERY)
    return Gallery(settings.local_gallery)


@contextmanager
def changing(settings: ServiceSettings) -> Iterator[list[str]]:
    """Change the gallery in the block. The list gathers what the owner should be warned of."""
    gallery = own_gallery(settings)
    warnings: list[str] = []
    if gallery.manifest_path.exists():
        hosting.finish_earlier_work(gallery, warnings.append)
    yield warnings
    host = Host(gallery)
    try:
        if hosting.outlet_of(host):
            hosting.warn_of_damage(hosting.publish(host, warnings.append), warnings.append)
        elif host.exists:
            warnings.append(MOVED)
    except (GaitwatchError, OSError) as error:
        warnings.append(f"{NOT_PUBLISHED}: {error}")
