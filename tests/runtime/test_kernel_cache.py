"""The cache of compiled kernels, across real processes that run a tiny package."""

import json
import os
import shutil
import subprocess
import sys

import pytest

KERNELS = """
from beltrami.runtime.compilation import kernel
from toy import by_module
from toy.constants import SHIFT, Pair
from toy.outer import step

@kernel
def inlines(x): return step(x)
@kernel
def reads_constant(x): return x + SHIFT
@kernel
def through_module(x): return by_module.leap(x)
@kernel
def reads_field(pair): return pair.first
@kernel
def alone(x): return x * 7
"""
FILES = {
    "kernels.py": KERNELS,
    "constants.py": "from collections import namedtuple\nSHIFT = 10\n"
    "Pair = namedtuple('Pair', 'first second')\n",
    "outer.py": "from beltrami.runtime.compilation import inline\nfrom toy.inner import deep\n"
    "@inline\ndef step(x): return deep(x)\n",
    "inner.py": "from beltrami.runtime.compilation import inline\n"
    "@inline\ndef deep(x): return x + 100\n",
    "by_module.py": "from beltrami.runtime.compilation import inline\n"
    "@inline\ndef leap(x): return x + 1000\n",
}
PROGRAM = """
import json
{before}
from toy import kernels
{after_import}
values, compiled = {{}}, []
for name in "inlines", "reads_constant", "through_module", "reads_field", "alone":
    function = getattr(kernels, name)
    values[name] = function(kernels.Pair(1, 2) if name == "reads_field" else 1)
    compiled += [name] * len(function.stats.cache_misses)
print(json.dumps([values, compiled]))
"""
RIGHT = {"inlines": 101, "reads_constant": 11, "through_module": 1001, "reads_field": 1, "alone": 7}


def run(folder, before="", after_import=""):
    """The kernels' results in a new process, and the names of those that it had to compile."""
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    program = PROGRAM.format(before=before, after_import=after_import)
    done = subprocess.run(
        [sys.executable, "-B", "-c", program],
        cwd=folder,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return tuple(json.loads(done.stdout))


def edit(path, old, new):
    """Change a file, and keep its time."""
    before = path.stat()
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    (folder / "toy").mkdir()
    for name, text in FILES.items():
        (folder / "toy" / name).write_text(text)
    assert run(folder) == (RIGHT, list(RIGHT))
    return folder


@pytest.fixture
def toy(installed, tmp_path):
    """A copy of the package and its cache, with other paths and times."""
    return shutil.copytree(installed / "toy", tmp_path / "toy", copy_function=shutil.copy)


def test_a_move_and_an_unrelated_edit_compile_nothing(toy):
    edit(toy / "constants.py", "SHIFT = 10", "SHIFT = 10\nUNUSED = 5")
    assert run(toy.parent) == (RIGHT, [])


def test_a_change_in_another_file_compiles_just_the_kernels_that_draw_on_it(toy):
    edit(toy / "inner.py", "100", "200")
    edit(toy / "by_module.py", "1000", "2000")
    edit(toy / "constants.py", "10", "20")
    edit(toy / "constants.py", "first second", "second first")
    changed = {"inlines": 201, "reads_constant": 21, "through_module": 2001, "reads_field": 2}
    assert run(toy.parent) == (RIGHT | changed, list(changed))


def test_other_compile_options_compile_again(toy):
    before = "from beltrami.runtime import compilation; compilation._FAST_MATH = ('nsz',)"
    assert run(toy.parent, before) == (RIGHT, list(RIGHT))


def test_an_upgrade_under_a_running_process_leaves_no_old_kernel(toy):
    shutil.rmtree(toy / "__pycache__")
    upgrade = f"open('toy/inner.py', 'w').write({FILES['inner.py'].replace('100', '200')!r})"
    assert run(toy.parent, after_import=upgrade)[0] == RIGHT
    assert run(toy.parent) == (RIGHT | {"inlines": 201}, ["inlines"])


def test_damaged_files_are_compiled_again_and_mended(toy):
    damages = {
        "inlines": lambda content: b"",
        "reads_constant": lambda content: content[: len(content) // 2],
        "through_module": lambda content: os.urandom(len(content)),
        # The pickle stays valid, and the machine code in it does not.
        "reads_field": lambda content: content[:200] + bytes(400) + content[600:],
    }
    for name, damage in damages.items():
        (path,) = toy.glob(f"__pycache__/kernels.{name}.*")
        path.write_bytes(damage(path.read_bytes()))
    (toy / "__pycache__" / "kernels.alone-16.py312.nbi").touch()
    assert run(toy.parent) == (RIGHT, list(damages))
    assert run(toy.parent) == (RIGHT, [])


@pytest.mark.skipif(os.name != "posix", reason="Limits the size of files.")
def test_a_full_disk_gives_the_new_kernel_and_leaves_no_scraps(toy):
    edit(toy / "inner.py", "100", "200")
    files = set(toy.glob("__pycache__/*"))
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    assert run(toy.parent, after_import=full) == (RIGHT | {"inlines": 201}, ["inlines"])
    assert set(toy.glob("__pycache__/*")) == files


@pytest.mark.skipif(sys.platform != "linux", reason="Moves the user's cache folder.")
def test_kernels_run_where_no_folder_can_be_written(toy):
    shutil.rmtree(toy / "__pycache__")
    (toy / "__pycache__").touch()  # A file in the folder's place stops even the superuser.
    before = f"import os; os.environ['XDG_CACHE_HOME'] = {str(toy / '__pycache__')!r}"
    assert run(toy.parent, before) == (RIGHT, list(RIGHT))
