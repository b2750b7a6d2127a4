"""Third-party packages: which ones a project imports, and installing them when the user asks."""

import re
import subprocess
import sys
import venv
from pathlib import Path, PurePosixPath

from tercet.errors import TercetError
from tercet.project import syntax
from tercet.project.snapshot import Files

_RENAMED = {
    "PIL": "pillow",
    "cv2": "opencv-python",
    "sklearn": "scikit-learn",
    "skimage": "scikit-image",
    "yaml": "pyyaml",
    "bs4": "beautifulsoup4",
    "dateutil": "python-dateutil",
    "dotenv": "python-dotenv",
    "docx": "python-docx",
    "pptx": "python-pptx",
    "fitz": "pymupdf",
    "serial": "pyserial",
    "jwt": "pyjwt",
    "Crypto": "pycryptodome",
    "OpenGL": "pyopengl",
    "attr": "attrs",
    "git": "gitpython",
    "wx": "wxpython",
    "speech_recognition": "speechrecognition",
    "mpl_toolkits": "matplotlib",
    "psycopg2": "psycopg2-binary",
    "fpdf": "fpdf2",
    "slugify": "python-slugify",
    "telegram": "python-telegram-bot",
    "discord": "discord.py",
}
# A name that is not here or in requirements.txt is more often a file that the model forgot than a package,
# and installing it would fetch a stranger's code.
_WELL_KNOWN = """
    aiohttp altair arcade arrow bcrypt bokeh boto3 bottle click colorama cryptography customtkinter dash django emoji
    faker fastapi feedparser flask flask_cors flask_login flask_sqlalchemy flask_wtf folium geopy gradio httpx
    hypothesis imageio jinja2 jsonschema keras kivy lxml markdown matplotlib moviepy networkx nltk numba numpy openai
    openpyxl pandas plotly polars prettytable prompt_toolkit psutil psycopg pyarrow pyautogui pydantic pydub pyfiglet
    pygame pyglet pygments pymongo pynput pypdf PyPDF2 pyperclip PyQt5 PyQt6 PySide6 pytest pyttsx3 pytz qrcode redis
    regex reportlab requests rich schedule scipy seaborn selenium setuptools shapely spacy sqlalchemy starlette
    statsmodels streamlit sympy tabulate tensorflow termcolor textblob textual tkcalendar toml torch tornado tqdm
    transformers typer typing_extensions urllib3 uvicorn watchdog websockets werkzeug wordcloud wtforms xlsxwriter
""".split()  # noqa: SIM905


def third_party(files: Files) -> dict[str, str | None]:
    """Each imported module that is neither standard nor the project's, with its package if that is known."""
    local = {part for name in files if name.endswith(".py") for part in PurePosixPath(name[:-3]).parts}
    imported = {
        name.partition(".")[0] for text in syntax.python_sources(files).values() for name in syntax.imports(text)
    }
    listed = _listed(files.get("requirements.txt", ""))
    return {
        module: _RENAMED.get(module)
        or (_normal(module) if module in _WELL_KNOWN or _normal(module) in listed else None)
        for module in sorted(imported - local - sys.stdlib_module_names)
    }


def requirements(files: Files, existing: str = "") -> str:
    """The text of requirements.txt. What the user's own file said is kept as it is."""
    needed = sorted(set(filter(None, third_party(files).values())) - _listed(existing))
    gap = "\n" if needed and existing and not existing.endswith("\n") else ""
    return existing + gap + "".join(f"{package}\n" for package in needed)


def install(packages: list[str], project: Path) -> str | None:
    """Install wheels, which run no code of their own, into the project's `.venv`. Gives pip's complaint, if any."""
    environment = project / ".venv"
    try:
        if not (environment / "bin" / "pip").exists():
            venv.create(environment, with_pip=True)
        command = [str(environment / "bin" / "python"), "-I", "-m", "pip", "install", "--only-binary", ":all:", "--"]
        done = subprocess.run([*command, *packages], capture_output=True, text=True, timeout=900)
    except (OSError, subprocess.SubprocessError) as error:
        raise TercetError(f"Cannot install into {environment}: {error}") from None
    return done.stderr.strip().rpartition("\n")[2] if done.returncode else None


def installed_folder(project: Path) -> str | None:
    return next(map(str, project.glob(".venv/lib/python*/site-packages")), None)


def _listed(text: str) -> set[str]:
    return {_normal(name) for name in re.findall(r"^\W?([A-Za-z0-9][\w.-]*)", text.replace("#", "##"), re.M)}


def _normal(name: str) -> str:
    return name.lower().replace("_", "-")
