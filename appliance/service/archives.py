"""The support archive and the backup: zip files whose manifest gives their kind and format."""

import json
import os
import platform
import shutil
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime, timezone
from importlib.metadata import distributions, version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Literal
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from appliance.calibration import result as calibration_file
from appliance.calibration.result import Calibration, NewerFormat
from appliance.config import CellConfig, read_settings
from appliance.cycle.ledger import claimed
from appliance.cycle.records import FILE, SCHEMA, connect
from appliance.cycle.status import Status
from appliance.errors import InputError, describe
from appliance.service.logs import LOG
from appliance.succession import TAKEN_UP, Succession

FORMAT = 1
Kind = Literal["support", "backup"]

_MANIFEST, _CONFIG, _CALIBRATION = "manifest.json", "cell.toml", calibration_file.FILE
_EXCERPT = """
BEGIN;
INSERT INTO cycles SELECT * FROM other.cycles ORDER BY number DESC LIMIT 1000;
INSERT INTO pieces SELECT * FROM other.pieces WHERE cycle > (SELECT max(number) - 10 FROM cycles);
INSERT INTO fault SELECT * FROM other.fault;
INSERT INTO help SELECT * FROM other.help;
COMMIT;
"""
# A restore must not forget a request_id, nor an operator's word, nor end what awaits a person.
_CARRY_OVER = """
BEGIN;
INSERT INTO cycles (request_id, started, request, report)
    SELECT request_id, started, request, report FROM other.cycles
    WHERE request_id NOT IN (SELECT request_id FROM main.cycles) ORDER BY number;
UPDATE cycles SET report = later.report FROM other.cycles AS later
    WHERE later.request_id = cycles.request_id
    AND (json_extract(cycles.report, '$.status') = 'running' OR json_extract(later.report, '$.disputed'));
INSERT INTO pieces (cycle, kind, header, body)
    SELECT ours.number, kind, header, body FROM other.pieces
    JOIN other.cycles AS theirs ON theirs.number = cycle JOIN main.cycles AS ours USING (request_id)
    WHERE ours.number NOT IN (SELECT cycle FROM main.pieces)
    OR (kind = 'correction' AND ours.number NOT IN (SELECT cycle FROM main.pieces WHERE kind = 'correction'))
    ORDER BY id;
REPLACE INTO fault SELECT * FROM other.fault;
REPLACE INTO help SELECT * FROM other.help;
COMMIT;
"""


def write_support_archive(out: IO[bytes], config: CellConfig, status: Status | None = None) -> None:
    """It is wanted most when something is broken, so records that cannot be read are only noted."""
    state = config.service.state_directory
    with _writing(out, "support") as archive, TemporaryDirectory() as scratch:
        archive.writestr("config.json", config.model_dump_json(indent=2, exclude={"service": {"webhook"}}))
        packages = sorted(f"{package.name}=={package.version}\n" for package in distributions())
        archive.writestr("packages.txt", "".join(packages))
        if status:
            archive.writestr("status.json", status.model_dump_json(indent=2))
        for file in (*state.glob(f"{LOG}*"), *state.glob(_CALIBRATION)):
            archive.write(file, file.name)
        try:
            if (state / FILE).exists():
                _draw_from(state / FILE, Path(scratch, FILE), _EXCERPT)
                archive.write(Path(scratch, FILE), FILE)
        except (InputError, sqlite3.Error) as error:
            archive.writestr("records-unreadable.txt", describe(error))


def write_backup(out: IO[bytes], config_file: Path) -> None:
    """The service may be running: the copy is of one moment."""
    state = read_settings(config_file).service.state_directory
    with _writing(out, "backup") as archive:
        archive.writestr(_CONFIG, config_file.read_bytes())
        if (state / _CALIBRATION).exists():
            archive.write(state / _CALIBRATION, _CALIBRATION)
        for file in sorted((state / TAKEN_UP).rglob("*.*")):
            archive.write(file, file.relative_to(state))
        if (state / FILE).exists():
            with TemporaryDirectory(dir=state) as scratch, closing(connect(state / FILE)) as live:
                live.execute("VACUUM INTO ?", (str(Path(scratch, FILE)),))
                archive.write(Path(scratch, FILE), FILE)


def restore(backup: Path, config_file: Path) -> list[str]:
    """Changes nothing unless the whole backup is sound. Answers with what it did."""
    with _reading(backup, "backup") as archive, TemporaryDirectory() as scratch:
        settings = Path(archive.extract(_CONFIG, scratch))
        state = read_settings(settings).service.state_directory
        if _CALIBRATION in archive.namelist():
            archive.extract(_CALIBRATION, scratch)
        calibration = Calibration.read(Path(scratch))
        _extract_bundles(archive, scratch)
        succession = Succession.read(Path(scratch))
        config_file.parent.mkdir(parents=True, exist_ok=True)
        with claimed(state):
            done = _restore_records(archive, state) if FILE in archive.namelist() else []
            done += _restore_calibration(calibration, state)
            if succession.tasks:
                shutil.copytree(Path(scratch, TAKEN_UP), state / TAKEN_UP, dirs_exist_ok=True)
                done.append(f"restored {state / TAKEN_UP}")
            if config_file.exists() and config_file.read_bytes() != settings.read_bytes():
                done.append(f"kept the settings that were there as {_set_aside(config_file)}")
            shutil.copyfile(settings, config_file)
        return [*done, f"restored {config_file}"]


@contextmanager
def records_in(path: Path) -> Iterator[Path]:
    """The database of either kind of archive. Any bundles that were taken up lie beside it, as in a cell."""
    with TemporaryDirectory() as scratch:
        with _reading(path, "support", "backup") as archive:
            records = Path(archive.extract(FILE, scratch))
            _extract_bundles(archive, scratch)
        yield records


@contextmanager
def new_file(path: Path) -> Iterator[IO[bytes]]:
    """Private, never in place of another file, and gone again if it could not be finished."""
    try:
        with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as out:
            try:
                yield out
                out.flush()
                os.fsync(out)
            except BaseException:
                path.unlink()
                raise
    except (OSError, sqlite3.Error) as error:
        raise InputError(f"{path}: {describe(error)}") from error


def _extract_bundles(archive: ZipFile, folder: str) -> None:
    archive.extractall(folder, [name for name in archive.namelist() if name.startswith(f"{TAKEN_UP}/")])


def _restore_records(archive: ZipFile, state: Path) -> list[str]:
    live, done = state / FILE, []
    with TemporaryDirectory(dir=state) as scratch:
        restored = Path(archive.extract(FILE, scratch))  # which checks its checksum
        connect(restored).close()
        try:
            if live.exists():
                _draw_from(live, restored, _CARRY_OVER)
        except NewerFormat:
            raise
        except (InputError, sqlite3.DatabaseError) as error:
            if isinstance(error, sqlite3.OperationalError):  # such as a full disk: the records are sound
                raise
            done.append(f"the records that were there are damaged, and kept as {_set_aside(live)}")
        with restored.open("rb") as written:
            os.fsync(written)
        for leftover in state.glob(f"{FILE}-*"):  # SQLite would apply the old log to the new file
            leftover.unlink()
        restored.replace(live)
    return [*done, f"restored {live}"]


def _restore_calibration(calibration: Calibration | None, state: Path) -> list[str]:
    """A backup without one leaves the cell's own, which was measured later."""
    if calibration is None:
        return []
    live, done = state / _CALIBRATION, []
    if live.exists() and live.read_bytes() != calibration.model_dump_json(indent=2).encode():
        done.append(f"kept the calibration that was there as {_set_aside(live)}")
    return [*done, f"restored {calibration.write(state)}"]


def _draw_from(source: Path, target: Path, script: str) -> None:
    connect(source).close()
    with closing(connect(target)) as database:
        database.executescript(SCHEMA)
        database.execute("ATTACH ? AS other", (str(source),))
        database.executescript(script)


def _set_aside(path: Path) -> Path:
    return Path(shutil.copy2(path, f"{path}.before-{datetime.now():%Y%m%d-%H%M%S}"))


@contextmanager
def _writing(out: IO[bytes], kind: Kind) -> Iterator[ZipFile]:
    manifest = {
        "kind": kind,
        "format": FORMAT,
        "release": version("gazepick"),
        "made": datetime.now(timezone.utc).isoformat(timespec="seconds"),
        "platform": f"{platform.platform()}, Python {platform.python_version()}",
    }
    with ZipFile(out, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
        archive.writestr(_MANIFEST, json.dumps(manifest, indent=2))
        yield archive


@contextmanager
def _reading(path: Path, *kinds: Kind) -> Iterator[ZipFile]:
    try:
        with ZipFile(path) as archive:
            manifest = json.loads(archive.read(_MANIFEST))
            if manifest["format"] > FORMAT:
                raise NewerFormat(path, manifest["format"], FORMAT)
            if manifest["kind"] not in kinds:
                raise InputError(f"{path}: this is a {manifest['kind']} archive, not a {kinds[0]}")
            yield archive
    except OSError as error:
        raise InputError(f"{error.filename or path}: {describe(error)}") from error
    except (BadZipFile, zlib.error, sqlite3.Error, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path}: cannot be used as a gazepick archive: {describe(error)}") from error
