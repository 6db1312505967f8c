"""All that a gallery holds on one person, for them to take away."""

import io
import zipfile

from gaitwatch.diagnostics import drawing
from gaitwatch.gallery.store import Gallery


def archive_of(gallery: Gallery, name: str) -> bytes:
    """A zip file of their details, the changes to those, their passes, and a picture of them."""
    content = io.BytesIO()
    with gallery.reading() as manifest, zipfile.ZipFile(content, "w") as archive:
        person = gallery.find(manifest, name)
        record = manifest.people[person]
        alone = manifest.model_copy(update={"people": {person: record}})
        archive.writestr("person.json", alone.model_dump_json(indent=1))
        changes = [each for each in gallery.history.changes() if each.key == record.key]
        archive.writestr("changes.log", "".join(f"{each.model_dump_json()}\n" for each in changes))
        for stored in record.passes:
            archive.writestr(f"passes/{stored.sha256}.npz", gallery.content(stored.sha256, person))
        if record.passes:
            walks = [gallery.bodies(stored.sha256, person) for stored in record.passes]
            labels = [stored.label for stored in record.passes]
            archive.writestr("passes.png", drawing.as_png(walks, labels))
    return content.getvalue()
