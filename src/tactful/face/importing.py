"""The store's calls for imports and connected sources. The readers are loaded only when one is made."""

import os
from io import IOBase
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, InstanceOf

from tactful.errors import Unavailable
from tactful.face.base import StoreBase
from tactful.inputs import Duration, Name, Tags, checked
from tactful.records import Erasure
from tactful.sources.results import ConnectedSource, DateOrder, DiscoveredSource, Import, OnProgress, Sync


def _usable(path: Any) -> Any:
    if isinstance(path, str | os.PathLike) and (not (name := os.fsencode(path)) or b"\0" in name):
        raise ValueError("is empty, or has a NUL" if name else "is empty")
    return Path(path) if isinstance(path, str) else path


Location = Annotated[str | Path, BeforeValidator(_usable)]


class Importing(StoreBase):
    @checked
    def import_history(
        self,
        path: Location,
        person: Name,
        *,
        format: Name | None = None,
        timezone: Name | None = None,
        date_order: DateOrder | None = None,
        me: Tags | None = None,
        as_rooms: bool = False,
        dry_run: bool = False,
        embed: bool = True,
        progress: OnProgress | None = None,
    ) -> Import:
        """Store what is new in a file, a folder or a zip, in a person's own home.

        `me` has the names or ids under which they speak in it. With `as_rooms`, group chats become rooms.
        With `embed=False`, vectors are left to the store's background work.
        """
        from tactful.sources import importer, reading

        options = importer.Options(format, timezone, date_order, me or ())
        run = importer.Importer(self._engine, person, options, progress, dry_run=dry_run)
        report = run.run(reading.files_to_read(path), as_rooms=as_rooms)
        if embed and not dry_run:
            report.partial = not importer.embed(self._engine, progress)
        return report

    @checked
    def import_upload(
        self, /, content: InstanceOf[IOBase], name: Name, person: Name, **options: Any
    ) -> Import:
        """`import_history`, with its options, for an open binary file and the name that it was sent under."""
        from tactful.sources import uploads

        with uploads.spooled(content, name) as path:
            return uploads.as_uploaded(self.import_history(path, person, **options), path)

    def discover_sources(self) -> list[DiscoveredSource]:
        """The folders of the agents on this machine. No file is opened."""
        from tactful.sources import connected

        return connected.discover(self._engine)

    @checked
    def connect_source(
        self,
        path: Location,
        person: Name,
        *,
        format: Name | None = None,
        timezone: Name | None = None,
        date_order: DateOrder | None = None,
        me: Tags | None = None,
    ) -> ConnectedSource:
        """Have `sync_sources` read a folder into a person's own home. Connecting again sets its options."""
        from tactful.sources import connected, importer

        options = importer.Options(format, timezone, date_order, me or ())
        return connected.connect(self._engine, Path(path), person, options)

    @checked
    def sources(self, person: Name | None = None) -> list[ConnectedSource]:
        """The connected sources of a person, or of everyone."""
        from tactful.sources import connected

        return connected.listing(self._engine, person)

    @checked
    def sync_sources(
        self,
        source: Location | None = None,
        *,
        person: Name | None = None,
        embed: bool = True,
        progress: OnProgress | None = None,
    ) -> list[Sync]:
        """Read the files that have changed: in every source, a person's, or the one with this id or path."""
        from tactful.sources import connected, importer

        results = connected.sync(self._engine, Path(source) if source else None, person, progress)
        if embed and not importer.embed(self._engine, progress):
            for result in results:
                result.imported.partial = True
        return results

    @checked
    def disconnect_source(
        self, source: Location, *, person: Name | None = None, erase: bool = False
    ) -> Erasure:
        """Stop reading the source with this id or path. With `erase`, delete what came from it."""
        from tactful.sources import connected

        return connected.disconnect(self._engine, Path(source), person, erase=erase)

    @checked
    def keep_sources_in_step(self, every: Duration | None = None) -> None:
        """Make syncing part of the store's background work: by default, every 10 seconds."""

        def sync() -> None:
            # The reason holds a path, which does not belong in a log.
            if failed := [one.source.id for one in self.sync_sources(embed=False) if one.error]:
                raise Unavailable(
                    f"Source {failed[0]} cannot be read. Run `tactful sources sync` to see why."
                )

        self._engine.background.every(every.total_seconds() if every else 10, "sync the sources", sync)
