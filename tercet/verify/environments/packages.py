"""Third-party packages: which ones a project imports, and which of those may be installed."""

import sys
from collections.abc import Collection, Iterable

from tercet.files import is_test
from tercet.project import syntax
from tercet.project.snapshot import Snapshot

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


def brought_in(code: Snapshot) -> set[str]:
    """The third-party modules that a change has come to import, or that a new program does."""
    names = [name for name in code.changes if name.endswith(".py") and name in code and not is_test(name)]
    earlier = imported((code.original.get(name, "") for name in names), code.original.names)
    return imported((code[name] for name in names), code.names) - earlier


def is_built_in(name: str, files: Iterable[str]) -> bool:
    """Whether a name is that of a standard module, or of a file at the project's root."""
    return name.lower() in sys.stdlib_module_names or f"{name}.py" in files


def _normal(name: str) -> str:
    return name.lower().replace("_", "-")
