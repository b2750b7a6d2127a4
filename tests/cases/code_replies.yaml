# Forms in which models return code. `before` is the project so far (Python; empty if absent).
# `after` is the whole project afterwards. `refuse` means: change nothing, and ask again with this reason.
- case: name on the line before
  reply: "main.py\n```python\nprint(1)\n```"
  after: {main.py: "print(1)\n"}
- case: bold, heading, list item and prose names
  reply: "**a.py**\n```python\nA = 1\n```\n### `b.py`\n\n```python\nB = 2\n```\n3. c.py:\n```python\nC = 3\n```\nSave this as `d.py` next to it:\n```python\nD = 4\n```"
  after: {a.py: "A = 1\n", b.py: "B = 2\n", c.py: "C = 3\n", d.py: "D = 4\n"}
- case: name in the fence line
  reply: "```python title=\"shop/cart.py\"\nITEMS = []\n```\n```python:shop/tax.py\nRATE = 0.2\n```"
  after: {shop/cart.py: "ITEMS = []\n", shop/tax.py: "RATE = 0.2\n"}
- case: name in a first-line comment
  reply: "```python\n# timer.py\nSECONDS = 60\n```"
  after: {timer.py: "# timer.py\nSECONDS = 60\n"}
- case: folders, hyphens, capitals and no extension are kept
  reply: "static/Site-Nav.js\n```js\nlet open;\n```\nMakefile\n```make\nall:\n\ttrue\n```"
  after: {static/Site-Nav.js: "let open;\n", Makefile: "all:\n\ttrue\n"}
- case: content is kept as written
  reply: "tool.py\n```python\nEXIT_CODE = 0\n\n\nif __name__ == \"__main__\":\n    print(EXIT_CODE)\n```"
  after: {tool.py: "EXIT_CODE = 0\n\n\nif __name__ == \"__main__\":\n    print(EXIT_CODE)\n"}
- case: a lone unnamed block starts the project
  reply: "Here it is.\n```python\nprint(2)\n```"
  after: {main.py: "print(2)\n"}
- case: a command and sample output are not files
  before: {main.py: "print(1)\n"}
  reply: "Before running main.py:\n```bash\npip install rich\n```\nYou will see:\n```\n1\n```"
  after: {main.py: "print(1)\n"}
- case: an attribute in prose is not a name
  before: {main.py: "def speed():\n    return 1\n"}
  reply: "I corrected ball.speed\n```python\ndef speed():\n    return 2\n```"
  after: {main.py: "def speed():\n    return 2\n"}
- case: files that are not mentioned stay
  before: {a.py: "A = 1\n", b.py: "B = 1\n"}
  reply: "b.py\n```python\nB = 2\n```"
  after: {a.py: "A = 1\n", b.py: "B = 2\n"}
- case: fences inside a file
  reply: "README.md\n````markdown\nRun:\n```sh\npython main.py\n```\n````"
  after: {README.md: "Run:\n```sh\npython main.py\n```\n"}
- case: drafts inside reasoning are ignored
  reply: "<think>\nold.py\n```python\nX = 0\n```\n</think>\nnew.py\n```python\nX = 1\n```"
  after: {new.py: "X = 1\n"}
- case: Windows line ends
  reply: "main.py\r\n```python\r\nprint(3)\r\n```\r\n"
  after: {main.py: "print(3)\n"}
- case: elided code
  before: {main.py: "def a():\n    return 1\n\ndef b():\n    return 2\n"}
  reply: "main.py\n```python\ndef a():\n    return 9\n\n# ... the rest stays the same\n```"
  refuse: code was left out
- case: a fragment in place of a file
  before: {main.py: "class Bank:\n    def put(self): return 1\n    def take(self): return 2\n\nprint(Bank().put())\n"}
  reply: "main.py\n```python\n    def take(self): return 3\n```"
  refuse: not a whole file
- case: the fence never closes
  reply: "main.py\n```python\ndef total(xs):\n    return sum("
  refuse: the reply is cut off
- case: an unnamed block that could be either file
  before: {a.py: "A = 1\n", b.py: "B = 1\n"}
  reply: "```python\nprint('hello')\n```"
  refuse: no file name
- case: a path outside the project
  reply: "../notes.py\n```python\nX = 1\n```"
  refuse: path outside the project
- case: a label before the name
  reply: "File: `game/board.py`\n```python\nSIZE = 3\n```\n**Filename:** rules.py\n```python\nTURNS = 9\n```"
  after: {game/board.py: "SIZE = 3\n", rules.py: "TURNS = 9\n"}
- case: a package's marker file
  reply: "**shop/__init__.py**\n```python\n```\n`shop/__main__.py`:\n```python\nprint(1)\n```"
  after: {shop/__init__.py: "", shop/__main__.py: "print(1)\n"}
- case: a heading, then a sentence, then the block
  reply: "## timer.py\nThis one counts down.\n```python\nN = 3\n```"
  after: {timer.py: "N = 3\n"}
- case: the name and the fence on one line
  reply: "`a.py`: ```python\nA = 1\n```"
  after: {a.py: "A = 1\n"}
- case: a block indented in a list
  reply: "1. main.py\n   ```python\n   if True:\n       print(1)\n   ```"
  after: {main.py: "if True:\n    print(1)\n"}
- case: tildes, and a name in another script
  reply: "工具.py\n~~~python\nX = 1\n~~~"
  after: {工具.py: "X = 1\n"}
- case: fences of one length inside a file
  reply: "README.md\n```markdown\nRun:\n```sh\npython main.py\n```\nDone.\n```\nmain.py\n```python\nprint(1)\n```"
  after: {README.md: "Run:\n```sh\npython main.py\n```\nDone.\n", main.py: "print(1)\n"}
- case: a fence inside a string
  reply: "main.py\n```python\nHELP = \"\"\"\n```\nhi\n```\n\"\"\"\n```"
  after: {main.py: "HELP = \"\"\"\n```\nhi\n```\n\"\"\"\n"}
- case: a think tag inside code is code
  reply: "tags.py\n```python\nOPEN = '<think>'\nCLOSE = '</think>'\n```"
  after: {tags.py: "OPEN = '<think>'\nCLOSE = '</think>'\n"}
- case: a usage example is not the file
  reply: "```python\ndef add(a, b):\n    return a + b\n```\nYou can use it like this:\n```python\nprint(add(1, 2))\n```"
  after: {main.py: "def add(a, b):\n    return a + b\n"}
- case: a usage example that names the file
  reply: "calc.py\n```python\ndef add(a, b):\n    return a + b\n```\nTo use calc.py:\n```python\nfrom calc import add\nadd(1, 2)\n```"
  after: {calc.py: "def add(a, b):\n    return a + b\n"}
- case: a command under a file's name
  before: {main.py: "print(1)\n"}
  reply: "**main.py**\n```bash\npython main.py\n```"
  after: {main.py: "print(1)\n"}
- case: another letter case is the same file
  before: {main.py: "print(1)\n"}
  reply: "Main.py\n```python\nprint(2)\n```"
  after: {main.py: "print(2)\n"}
- case: an unnamed block that defines what one file does
  before: {a.py: "def a():\n    return 1\n", b.py: "def b():\n    return 1\n"}
  reply: "```python\ndef b():\n    return 2\n```"
  after: {a.py: "def a():\n    return 1\n", b.py: "def b():\n    return 2\n"}
- case: one function in place of a file
  before: {main.py: "def a():\n    return 1\n\n\ndef b():\n    return 2\n\n\nprint(a() + b())\n"}
  reply: "main.py\n```python\ndef b():\n    return 3\n```"
  refuse: not a whole file
- case: a method without its class
  before: {bank.py: "class Bank:\n    def take(self):\n        return 2\n"}
  reply: "bank.py\n```python\ndef take(self):\n    return 3\n```"
  refuse: not a whole file
- case: elided JavaScript
  before: {app.js: "function a() {}\nfunction b() {}\n"}
  reply: "app.js\n```js\nfunction a() { return 1; }\n// existing code unchanged\n```"
  refuse: code was left out
- case: a diff
  before: {main.py: "print(1)\n"}
  reply: "```diff\n-print(1)\n+print(2)\n```"
  refuse: not a whole file
- case: an absolute path
  reply: "/tmp/notes.py\n```python\nX = 1\n```"
  refuse: path outside the project
- case: git's own folder
  reply: "```sh title=\".git/hooks/post-commit.sh\"\necho hi\n```"
  refuse: path outside the project
