"""Third-party packages: which ones a project imports, and which of those may be installed."""

import re
import sys
from collections.abc import Collection, Iterable, Mapping

from tercet.project import syntax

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


def local_modules(names: Iterable[str]) -> set[str]:
    return {part for name in names if name.endswith(".py") for part in name.removesuffix(".py").split("/")}


def imported(texts: Iterable[str], names: Iterable[str]) -> set[str]:
    """The modules that these texts import, and that are neither standard nor among the files `names`."""
    modules = {name.partition(".")[0] for text in texts for name in syntax.imports(text)}
    if "fastapi" in modules:
        modules.add("uvicorn")  # which serves it, though nothing need import it
    return modules - local_modules(names) - sys.stdlib_module_names


def package_of(module: str, declared: Collection[str]) -> str | None:
    """The package that provides a module, if it is well known or among those that the project declares."""
    if module in _RENAMED:
        return _RENAMED[module]
    return _normal(module) if module in _WELL_KNOWN or _normal(module) in declared else None


def third_party(files: Mapping[str, str]) -> dict[str, str | None]:
    """Each imported module that is neither standard nor the project's, with its package if that is known."""
    listed = _listed(files.get("requirements.txt", ""))
    modules = imported(syntax.python_sources(files).values(), files)
    return {module: package_of(module, listed) for module in sorted(modules)}


def requirements(files: Mapping[str, str], existing: str = "") -> str:
    """The text of requirements.txt. What the user's own file said is kept as it is."""
    needed = sorted(set(filter(None, third_party(files).values())) - _listed(existing))
    gap = "\n" if needed and existing and not existing.endswith("\n") else ""
    return existing + gap + "".join(f"{package}\n" for package in needed)


def _listed(text: str) -> set[str]:
    return {_normal(name) for name in re.findall(r"^\W?([A-Za-z0-9][\w.-]*)", text.replace("#", "##"), re.M)}


def _normal(name: str) -> str:
    return name.lower().replace("_", "-")
