"""Files that Beltrami does not read, or not under that name: what each is, and what to do."""

import re
from pathlib import Path

from beltrami.formats.limits import Refusal

_EXPORT = "Export its table as CSV or Parquet."
_UNPACK = "Unpack it, and give the file that holds the table."
_SVMLIGHT = "Use sklearn.datasets.load_svmlight_file()."
# Two lines of a label and pairs such as 3:0.5, which are not all times such as 10:30.
_LIBSVM = rb"(?>[-+.\d]++(?!(?> \d\d?:\d\d)++\s*?\n)(?> ++\d++:[-+.\de]++){2,}+\s*?\n){2}"
# The endings of each format's names, what such a file is, and a way to a file that we read.
_BY_SUFFIX = (
    (".rds .rda .rdata", "an R data file", "Write it from R with arrow::write_parquet()."),
    (".h5seurat", "a Seurat file", "Convert it to .h5ad."),
    (".h5mu", "a MuData file", "Write one of its modalities as .h5ad."),
    (".loom", "a Loom file", "Convert it to .h5ad, as anndata.io.read_loom() can."),
    (".sav .zsav .por", "an SPSS file", _EXPORT),
    (".sas7bdat .xpt", "a SAS file", "Export it as CSV, or open it with pandas.read_sas()."),
    (".mat", "a MATLAB file", "Write the matrix with writematrix(), or use scipy.io.loadmat()."),
    (".sqlite .sqlite3 .db", "an SQLite or other database", _EXPORT),
    (".duckdb", "a DuckDB database", _EXPORT),
    (".mdb .accdb", "an Access database", _EXPORT),
    (".sql", "an SQL script", "Load it into a database, and export a table as CSV."),
    (".avro", "an Avro file", _EXPORT),
    (".pkl .pickle .joblib", "a Python pickle, whose loading can run code", _EXPORT),
    (".pt .pth .safetensors", "a file of tensors", "Save the rows with numpy.save()."),
    (".svm .libsvm .svmlight", "in LIBSVM format", _SVMLIGHT),
    (".nc", "a NetCDF file", _EXPORT),
    (".fcs", "a flow cytometry file", _EXPORT),
    (".shp .dbf .gpkg .geojson .kml", "a file of map layers", _EXPORT),
    (".numbers", "an Apple Numbers workbook", "Export it as .xlsx or CSV."),
    (".pdf", "a PDF document", "Use the data that its tables were made from."),
    (".doc .docx .odt .rtf", "a word processor's document", "Copy its table into a workbook."),
    (".html .htm", "a web page", "Copy its table into a workbook, or use pandas.read_html()."),
    (".xml", "an XML document", "Export it as CSV, or open it with pandas.read_xml()."),
    (".yaml .yml", "a YAML document", _EXPORT),
    (".png .jpg .jpeg .gif .tif .tiff", "a picture", "Stack pictures in an array, in .npy."),
    (".zip .tar .tgz .7z .rar .bz2 .xz .zst", "an archive", _UNPACK),
)
# How files start that are no tables in text, whatever their names, by each format's specification.
_BY_START = (
    (rb"PK\x03\x04", "a zip archive or a workbook", "Unpack it, or end its name in .xlsx."),
    (rb"\xd0\xcf\x11\xe0", "an old Office file", "If it is a workbook, end its name in .xls."),
    (rb"PAR1\x15", "a Parquet file", "End its name in .parquet."),
    (rb"\x89HDF", "an HDF5 file", "End its name in .h5 or .h5ad."),
    (rb"\x93NUMPY", "a NumPy array", "End its name in .npy."),
    (rb"%PDF-", "a PDF document", "Use the data that its tables were made from."),
    (rb"SQLite format 3\x00", "an SQLite database", _EXPORT),
    (rb"BZh\d1AY&SY|\xfd7zXZ|\x28\xb5\x2f\xfd", "an archive", _UNPACK),
    (rb"(?i)\s*+<(!doctype html|html|\?xml)", "a web page or XML", "Download or export its table."),
    (rb"version https://git-lfs", "a pointer to a file in Git LFS", "Fetch it with git lfs pull."),
    (_LIBSVM, "in LIBSVM format", _SVMLIGHT),
)


def check_name(path: Path) -> None:
    """Refuse a file whose name, with or without .gz, says that it is in a format not read."""
    name = path.name.lower().removesuffix(".gz")
    for suffixes, kind, remedy in _BY_SUFFIX:
        if name.endswith(tuple(suffixes.split())):
            raise Refusal(f"Cannot read {path.name}, which is {kind}. {remedy}")


def check_start(data: bytes, name: str) -> None:
    """Refuse bytes that were taken for text, and start like another format."""
    for start, kind, remedy in _BY_START:
        if re.match(start, data):
            raise Refusal(f"{name} is {kind}, not a table in text. {remedy}")
