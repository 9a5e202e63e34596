"""The UCI gas sensor array drift data (Vergara et al. 2012, doi:10.24432/C5RP6W)."""

import hashlib
import logging
import re
import tempfile
import zipfile
import zlib
from pathlib import Path

from ssae_jax.data.write import atomic
from ssae_jax.errors import InputError

log = logging.getLogger(__name__)

URL = "https://archive.ics.uci.edu/static/public/224/gas+sensor+array+drift+dataset.zip"
CHECKSUMS = {  # SHA-256 of the members; none is known for the archive
    "batch1.dat": "f346beee8e0c5e31ac5961845b6d96a70dc1ccf799481592fb2f0d96a81952e6",
    "batch2.dat": "07f7e94a9bf4377240f9b230d20c750932fc785d4766b6a4b7fc370a035c825a",
    "batch3.dat": "a4c7a1a6744df32f0ca139c75c3b4dade7cc99f57a7785d28cb0f62577dd2061",
    "batch4.dat": "bd76f86be34ffe89f46a27c6fc2b5b8c6ebfcf984dff4b3e5befc76d98034b7f",
    "batch5.dat": "3f95cb6e4a39a94bbacd2f1984f1754c9fb5eb3221812975ad70edbcea7abaec",
    "batch6.dat": "83348c504105a5aa5264d1209f2a5d7ba7d9c8bcae60290395f201ac4708ff95",
    "batch7.dat": "3168cb56d5c9bc29c36184e2e73c9f3474adb3c4a893b1ce0d88b6c47698cfdb",
    "batch8.dat": "296346b932893ea18c513e23ac5b660f35e1c499fde8254d4804a2ce8a1b4ca7",
    "batch9.dat": "e019f11f4fa8336ab1f41f7503eb456b3679da0a84eb8032fe6cef90f0547826",
    "batch10.dat": "30011067c7c05c2b01038f84c73af0c6f1820b622fa2b0ad89111cb4c649f791",
}


def batches(folder: str = "") -> list[Path]:
    """The files batch1, batch2 … of `folder`, in that order. With no folder, UCI's ten from the cache."""
    if not folder:
        return cached()
    for place in (Path(folder), Path(folder) / "Dataset"):  # the second is how the archive unpacks
        matches = (re.fullmatch(r"(?i)batch[ _-]?(\d+)\.\w+", path.name) for path in place.glob("*"))
        found = sorted((int(match[1]), place / match[0]) for match in matches if match)
        if len(dict(found)) < len(found):
            raise InputError(f"{place}: two files have the same batch number; keep one of each")
        if found:
            return [path for _, path in found]
    cause = "holds no files named batch1.dat, batch2.dat …" if Path(folder).is_dir() else "is not a folder"
    raise InputError(f"{folder}: {cause}")


def cached() -> list[Path]:
    import pooch

    cache = Path(pooch.os_cache("ssae_jax")) / "uci-drift"
    wanted = [
        name
        for name, checksum in CHECKSUMS.items()
        if not (cache / name).is_file() or pooch.file_hash(str(cache / name)) != checksum
    ]
    if wanted:
        download(wanted, cache)
    return [cache / name for name in CHECKSUMS]


def download(names: list[str], cache: Path) -> None:
    import pooch

    log.info("Downloading the UCI drift data to %s", cache)
    pooch.get_logger().setLevel(logging.WARNING)  # it would ask for the archive's checksum
    try:
        with tempfile.TemporaryDirectory() as scratch:
            fetch = pooch.HTTPDownloader(timeout=30)
            with zipfile.ZipFile(pooch.retrieve(URL, None, "uci.zip", scratch, downloader=fetch)) as archive:
                members = {Path(member).name: member for member in archive.namelist()}
                contents = {name: archive.read(members[name]) for name in names}
    except (OSError, KeyError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"could not download the UCI drift data ({type(error).__name__}); fetch {URL} and put "
            f"batch1.dat … batch10.dat in {cache}, or give their folder as --data"
        ) from error
    for name, content in contents.items():
        if hashlib.sha256(content).hexdigest() != CHECKSUMS[name]:
            raise InputError(f"{URL}: {name} fails its checksum; give a folder of the batches as --data")
        with atomic(cache / name) as draft:
            draft.write_bytes(content)
