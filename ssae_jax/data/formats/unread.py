"""Names for the formats that no reader takes, so that none of them is mistaken for a damaged table."""

import re
from pathlib import Path

from ssae_jax.data.options import FaultError

HDF = "an HDF5 file, or netCDF that is not named .nc"
BEGINNINGS = {
    "an OMNIC series or map": rb"Spectral Exte File",
    "a PerkinElmer image file": rb"PEPE",
    "a Renishaw WiRE file": rb"WDF1",
    "a MATLAB 7.3 (HDF5) file": rb"MATLAB (7\.3|.{505}\x89HDF)",
    "an Octave text file": rb"# Created by Octave",
    HDF: rb"\x89HDF|CDF[\x01\x02\x05]",
    "an OLE file, as Shimadzu, JASCO, Agilent and Office write": rb"\xd0\xcf\x11\xe0",
    "an Office document": rb"PK\x03\x04.*(\[Content_Types]|xl/workbook|docProps/)",
    "a zip archive": rb"PK(\x03\x04|\x05\x06)",
    "a compressed or tar archive": rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ|7z\xbc\xaf|Rar!\x1a|\(\xb5/\xfd"
    rb"|.{257}ustar[\0 ]",
    "a PDF document": rb"%PDF-",
    "a picture": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|BM....\0{4}|RIFF....WEBP",
    "an SQLite database": rb"SQLite format 3",
    "an Arrow or Feather file": rb"ARROW1",
    "a Python pickle": rb"\x80[\x02-\x05]",
    "a JSON file": rb'(\xef\xbb\xbf)?\s*(\{\s*"|\[\s*[{\[])',
    "an XML or HTML file": rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html)",
    "an RTF document": rb"\{\\rtf",
}
EXTENSIONS = {  # for those whose first bytes say less
    "a JASCO file": {".jws", ".jwb"},
    "a Shimadzu file": {".ispd", ".smf", ".irs"},
    "an Agilent file": {".a2r", ".bsp", ".dmt", ".dmd", ".dms", ".seq"},
    "an ASD FieldSpec file": {".asd"},
    "a Horiba LabSpec file": {".l6s", ".ngs"},
    "a HITRAN list of lines": {".par"},
    "an R data file": {".rds", ".rda", ".rdata"},
    "a BME AI-Studio specimen": {".bmespecimen"},
    "a JSON file": {".json", ".jsonl"},
}
CONTROL = re.compile(rb"[\x01-\x08\x0e-\x19]")  # a tenth of random bytes, and hardly any of text
UTF_16 = (b"\xff\xfe", b"\xfe\xff")


def name(path: Path) -> str:
    """What a file is that no reader has claimed; "" if it may be a text table."""
    with path.open("rb") as file:
        start = file.read(8192)
    names = [name for name, extensions in EXTENSIONS.items() if path.suffix.lower() in extensions]
    names += [name for name, magic in BEGINNINGS.items() if re.match(magic, start, re.DOTALL)]
    controls = len(CONTROL.findall(start))
    binary = controls > 0.03 * (len(start) - start.count(0)) and not start.startswith(UTF_16)
    if names:
        return names[0]
    return "a binary file of an unknown kind" if binary else ""


def refuse(path: Path, expected: str = "") -> None:
    """`expected` is the format that the file's extension stands for."""
    if found := name(path):
        remedy = "unpack it first" if "archive" in found else "export the data as CSV or JCAMP-DX"
        but = f"and not {expected}" if expected else "which is not read"
        raise FaultError(f"{path}: is {found}, {but}; {remedy}")
