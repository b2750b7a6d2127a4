# Forms in which models return code. `before` is the project so far (Python; empty if absent).
# `after` is the whole project afterwards. `refuse` means: change nothing, and ask again with this reason.
# Each case holds both for a user's files and for files that the run wrote, unless `only` says `user` or `run`.
# `seen` lists the files that the model was shown whole, and `functions` says that it was asked for functions.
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
  after: {main.py: "def a():\n    return 1\n\n\ndef b():\n    return 3\n\n\nprint(a() + b())\n"}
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
  after: {main.py: "print(2)\n"}
- case: an absolute path
  reply: "/tmp/notes.py\n```python\nX = 1\n```"
  refuse: path outside the project
- case: git's own folder
  reply: "```sh title=\".git/hooks/post-commit.sh\"\necho hi\n```"
  refuse: path outside the project

# Fences and names
- case: routes in a file's name
  reply: "pages/[id].js\n```js\nlet a;\n```\n**app/(shop)/page.js**\n```js\nlet b;\n```\nSave this as `app/[[...slug]]/page.js`:\n```js\nlet c;\n```\n[main.py]\n```python\nD = 1\n```"
  after: {"pages/[id].js": "let a;\n", app/(shop)/page.js: "let b;\n", "app/[[...slug]]/page.js": "let c;\n", main.py: "D = 1\n"}
- case: a known name with a space
  before: {my notes.txt: "a\n"}
  reply: "`my notes.txt`\n```\nb\n```"
  after: {my notes.txt: "b\n"}
- case: a name whose ending is not the fence's language
  reply: "go.mod\n```go\nmodule x\n```\nbin/tool\n```python\nprint(1)\n```"
  after: {go.mod: "module x\n", bin/tool: "print(1)\n"}
- case: a fence left open before the next file
  reply: "a.py\n```python\nA = 1\n\n**b.py**\n```python\nB = 2\n```"
  after: {a.py: "A = 1\n", b.py: "B = 2\n"}
- case: a bare fence left open before the next file
  reply: "a.py\n```\nA = 1\nb.py\n```\nB = 2\n```"
  after: {a.py: "A = 1\n", b.py: "B = 2\n"}
- case: a document left open before the next file
  reply: "README.md\n```markdown\n# Hi\n\nb.py\n```python\nB = 2\n```"
  after: {README.md: "# Hi\n", b.py: "B = 2\n"}
- case: a fence left open on code that does not parse
  reply: "a.py\n```python\nA = (1,\nb.py\n```python\nB = 2\n```"
  refuse: cut off
- case: a stray fence at the end
  reply: "a.py\n```python\nA = 1\n```\nThat is all.\n```"
  after: {a.py: "A = 1\n"}
- case: a style sheet that never closes
  reply: "a.css\n```css\nbody {\n  margin: 0;"
  refuse: cut off
- case: a README with bare fences of its own
  reply: "README.md\n```\n# Tool\n\n## Install\n\n```\npip install tool\n```\nThen\n```\ntool go\n```\n\nDone.\n```\nmain.py\n```\nprint(1)\n```"
  after: {README.md: "# Tool\n\n## Install\n\n```\npip install tool\n```\nThen\n```\ntool go\n```\n\nDone.\n", main.py: "print(1)\n"}
- case: a README that ends with a fence, and a command after it
  reply: "README.md\n```markdown\nRun\n\n```\ngo\n```\n```\nTry it with:\n```\nls\n```"
  after: {README.md: "Run\n\n```\ngo\n```\n"}
- case: a fence in a comment
  reply: "lib.rs\n```rust\n/// ```\n/// f();\n/// ```\nfn f() {}\n```"
  after: {lib.rs: "/// ```\n/// f();\n/// ```\nfn f() {}\n"}
- case: all of the reply in one more fence
  reply: "```\na.py\n```python\nA = 1\n```\n```"
  after: {a.py: "A = 1\n"}

# Quotations
- case: a whole file, then the line that was added
  before: {main.py: "import os\nprint(1)\n"}
  reply: "main.py\n```python\nimport os\nimport sys\nprint(1)\n```\nI added this line:\n```python\nimport sys\n```\nIn main.py:\n```diff\n import os\n+import sys\n```"
  after: {main.py: "import os\nimport sys\nprint(1)\n"}
- case: the faulty lines, then the whole file
  before: {main.py: &two "import os\n\n\ndef a():\n    return 1\n\n\ndef b():\n    return 2\n"}
  reply: "The fault is in main.py:\n```python\n    return 2\n```\nmain.py\n```python\nimport os\n\n\ndef a():\n    return 1\n\n\ndef b():\n    return 3\n```"
  after: {main.py: &three "import os\n\n\ndef a():\n    return 1\n\n\ndef b():\n    return 3\n"}
- case: a second file with lines of the first
  reply: "a.py\n```python\nimport os\nA = 1\n```\nb.py\n```python\nimport os\n```"
  after: {a.py: "import os\nA = 1\n", b.py: "import os\n"}

# Fragments
- case: add this function
  before: {util.py: "def a():\n    return 1\n"}
  reply: "Add this function:\n```python\ndef c():\n    return 2\n```"
  after: {util.py: "def a():\n    return 1\n\n\ndef c():\n    return 2\n"}
- case: a function that may be new, or the old one renamed
  before: {util.py: "def a():\n    return 1\n"}
  reply: "Ajoutez ceci :\n```python\ndef c():\n    return 1\n```"
  refuse: DELETE name FROM util.py
- case: a new function from a model that was asked for functions
  functions: true
  before: {util.py: "def a():\n    return 1\n"}
  reply: "util.py\n```python\ndef c():\n    return 7\n```"
  after: {util.py: "def a():\n    return 1\n\n\ndef c():\n    return 7\n"}
- case: add this function, with its import, above the program's start
  before: {main.py: "import os\n\n\ndef a():\n    return 1\n\n\nprint(a())\n"}
  reply: "Add this function to main.py:\n```python\nimport math\n\ndef c():\n    return math.pi\n```"
  after: {main.py: "import os\nimport math\n\n\ndef a():\n    return 1\n\n\ndef c():\n    return math.pi\n\n\nprint(a())\n"}
- case: a new function in place of the user's only one
  only: user
  before: {util.py: "def a():\n    return 1\n"}
  reply: "util.py\n```python\ndef c():\n    return 7\n```"
  after: {util.py: "def a():\n    return 1\n\n\ndef c():\n    return 7\n"}
- case: the larger of two functions
  before: {util.py: "def a(x):\n    y = x + 1\n    z = y * 2\n    return z\n\n\ndef b():\n    pass\n"}
  reply: "util.py\n```python\ndef a(x):\n    y = x + 2\n    z = y * 2\n    return z\n```"
  after: {util.py: "def a(x):\n    y = x + 2\n    z = y * 2\n    return z\n\n\ndef b():\n    pass\n"}
- case: a function keeps its decorator and its file's constants
  only: user
  before: {app.py: "RATE = 2\n\n\n@cache\ndef a():\n    return 1\n"}
  reply: "```python\ndef a():\n    return 5\n```"
  after: {app.py: "RATE = 2\n\n\n@cache\ndef a():\n    return 5\n"}
- case: a method of a file that was shown in part
  seen: []
  before: {bank.py: "class Bank:\n    def put(self):\n        return 1\n\n    def take(self):\n        return 2\n"}
  reply: "```python\ndef take(self):\n    return 3\n```"
  after: {bank.py: &bank "class Bank:\n    def put(self):\n        return 1\n\n    def take(self):\n        return 3\n"}
- case: a class with one of its methods
  before: {bank.py: "class Bank:\n    def put(self):\n        return 1\n\n    def take(self):\n        return 2\n"}
  reply: "bank.py\n```python\nclass Bank:\n    def take(self):\n        return 3\n```"
  after: {bank.py: *bank}
- case: a rewrite of a file that was shown in part
  seen: []
  before: {main.py: *two}
  reply: "main.py\n```python\nprint('hello')\n```"
  refuse: seen only part of main.py
- case: all of a file that was shown in part
  seen: []
  before: {main.py: *two}
  reply: "main.py\n```python\nimport os\n\n\ndef a():\n    return 1\n\n\ndef b():\n    return 3\n```"
  after: {main.py: *three}
- case: a file without a function that only prose removes
  before: {main.py: *two}
  reply: "I removed b.\nmain.py\n```python\nimport os\n\n\ndef a():\n    return 4\n```"
  refuse: "DELETE name FROM main.py` for each of b that"
- case: the same from a model that was asked for functions
  functions: true
  before: {main.py: *two}
  reply: "I removed the bug that b had shown.\nmain.py\n```python\nimport os\n\n\ndef a():\n    return 4\n```"
  after: {main.py: "import os\n\n\ndef a():\n    return 4\n\n\ndef b():\n    return 2\n"}
- case: a file without a function that a line deletes
  before: {main.py: *two}
  reply: "main.py\n```python\nimport os\n\n\ndef a():\n    return 4\n```\nDELETE b FROM main.py"
  after: {main.py: "import os\n\n\ndef a():\n    return 4\n"}
- case: that line alone, for a function and for a method
  before: {main.py: *two, bank.py: *bank}
  reply: "DELETE a FROM main.py\n`DELETE Bank.put FROM bank.py`\nDELETE id FROM users"
  after: {main.py: "import os\n\n\ndef b():\n    return 2\n", bank.py: "class Bank:\n    def take(self):\n        return 3\n"}
- case: that line for what the file does not define
  before: {main.py: *two}
  reply: "DELETE c FROM main.py"
  refuse: c is not a function or class in main.py
- case: a function that is renamed
  before: {util.py: "def a(x):\n    return x + 1\n"}
  reply: "util.py\n```python\ndef increment(x):\n    return x + 1\n```"
  after: {util.py: "def increment(x):\n    return x + 1\n"}
- case: a function that moves to another file
  before: {main.py: *two}
  reply: "main.py\n```python\nimport os\n\n\ndef a():\n    return 1\n```\nb.py\n```python\ndef b():\n    return 2\n```"
  after: {main.py: "import os\n\n\ndef a():\n    return 1\n", b.py: "def b():\n    return 2\n"}
- case: a dropped function that another file imports
  before: {lib.py: *two, main.py: "from lib import b\n"}
  reply: "DELETE b FROM lib.py\nlib.py\n```python\nimport os\n\n\ndef a():\n    return 1\n```"
  refuse: lacks b, which is still used
- case: one function of a Go file
  before: {main.go: "package main\n\nfunc A() int {\n\treturn 1\n}\n\nfunc B() int {\n\treturn 2\n}\n"}
  reply: "main.go\n```go\nfunc B() int {\n\treturn 3\n}\n```"
  after: {main.go: "package main\n\nfunc A() int {\n\treturn 1\n}\n\nfunc B() int {\n\treturn 3\n}\n"}
- case: a few lines of Go
  before: {main.go: "package main\n\nfunc A() int {\n\treturn 1\n}\n"}
  reply: "main.go\n```go\nx := 2\nreturn x\n```"
  refuse: not a whole file
- case: one function of a module that exports it
  before: {a.js: "function a() {\n  return 1;\n}\nmodule.exports = { a };\n"}
  reply: "a.js\n```js\nfunction a() {\n  return 2;\n}\n```"
  after: {a.js: "function a() {\n  return 2;\n}\nmodule.exports = { a };\n"}
- case: one rule of a style sheet
  before: {a.css: "body {\n  margin: 0;\n}\nh1 {\n  font-size: 2em;\n}\n.btn {\n  color: red;\n  border: 0;\n}\n"}
  reply: "a.css\n```css\n.btn {\n  color: red;\n}\n```"
  refuse: not a whole file
- case: some keys of a YAML file
  before: {c.yaml: "server:\n  host: a\n  port: 1\ndebug: false\n"}
  reply: "c.yaml\n```yaml\nserver:\n  host: a\n  port: 2\n```"
  refuse: not a whole file
- case: a YAML file with every value changed
  before: {c.yaml: "host: a\nport: 1\n"}
  reply: "c.yaml\n```yaml\nhost: b\nport: 2\n```"
  after: {c.yaml: "host: b\nport: 2\n"}
- case: a section of a document
  before: {README.md: "# Tool\n\nIt works.\n"}
  reply: "README.md\n```markdown\n## Usage\n\nRun it.\nThen stop.\n```"
  refuse: not a whole file
- case: a line to add to a file of one line
  before: {.gitignore: "*.log\n"}
  reply: "Add this to .gitignore:\n```\ndist/\n```"
  refuse: not a whole file
- case: a document that only prose shortens
  before: {README.md: "# Tool\n\na\nb\nc\nd\n"}
  reply: "No need to rewrite README.md as a whole.\nREADME.md\n```markdown\n# Tool\n```"
  refuse: "Write a line `DELETE README.md` above"
- case: a real comment that sounds like a gap
  before: {main.py: "f = open('x')\nprint(f.read())\n"}
  reply: "main.py\n```python\nf = open('x')\nf.readline()\n# ... the rest of the file\nprint(f.read())\n```\nnew.py\n```python\n# ... the rest of the file\nprint(input())\n```"
  after: {main.py: "f = open('x')\nf.readline()\n# ... the rest of the file\nprint(f.read())\n", new.py: "# ... the rest of the file\nprint(input())\n"}
- case: a gap in a new file
  reply: "new.py\n```python\ndef a():\n    # ... rest of the code\n    pass\n```"
  refuse: code was left out

# Search and replace
- case: two edits in one fence, and a whole file
  before: {main.py: *two}
  reply: "main.py\n```python\n<<<<<<< SEARCH\nimport os\n=======\nimport sys\n>>>>>>> REPLACE\n\n<<<<<<< SEARCH\ndef a():\n    return 1\n\n\n=======\n>>>>>>> REPLACE\n```\nb.py\n```python\nB = 1\n```"
  after: {main.py: "import sys\n\n\ndef b():\n    return 2\n", b.py: "B = 1\n"}
- case: no fence, and the name inside a fence
  before: {a.py: "A = 1\n", src/b.py: "A = 1\n"}
  reply: "a.py\n<<<<<<< SEARCH\nA = 1\n=======\nA = 2\n>>>>>>> REPLACE\n```\nb.py\n<<<<<<< SEARCH\nA = 1\n=======\nA = 3\n>>>>>>> REPLACE\n```"
  after: {a.py: "A = 2\n", src/b.py: "A = 3\n"}
- case: no name, and one file has the lines
  before: {a.py: "A = 1\n", b.py: "B = 1\n"}
  reply: "```\n<<<<<<< SEARCH\nB = 1\n=======\nB = 2\n>>>>>>> REPLACE\n```"
  after: {a.py: "A = 1\n", b.py: "B = 2\n"}
- case: shifted indentation
  before: {a.py: "class A:\n    def f(self):\n        return 1\n"}
  reply: "a.py\n```\n<<<<<<< SEARCH\ndef f(self):\n    return 1\n=======\ndef f(self):\n    if self:\n        return 2\n>>>>>>> REPLACE\n```"
  after: {a.py: "class A:\n    def f(self):\n        if self:\n            return 2\n"}
- case: spaces for tabs
  before: {a.go: "func f() {\n\tg()\n}\n"}
  reply: "a.go\n```\n<<<<<<< SEARCH\n    g()\n=======\n    if x {\n        g()\n    }\n>>>>>>> REPLACE\n```"
  after: {a.go: "func f() {\n\tif x {\n\t\tg()\n\t}\n}\n"}
- case: only the old line lost its indentation
  before: {main.py: *two}
  reply: "main.py\n```\n<<<<<<< SEARCH\nreturn 2\n=======\n    return 3\n>>>>>>> REPLACE\n```"
  after: {main.py: *three}
- case: part of a line
  before: {a.py: "x = total(1) + 2\n"}
  reply: "a.py\n```\n<<<<<<< SEARCH\ntotal(1)\n=======\ntotal(5)\n>>>>>>> REPLACE\n```"
  after: {a.py: "x = total(5) + 2\n"}
- case: part of a word
  before: {a.py: "max_x = 10\n"}
  reply: "a.py\n```\n<<<<<<< SEARCH\nx = 1\n=======\nx = 2\n>>>>>>> REPLACE\n```"
  refuse: "nearest real lines, from line 1:\n```\nmax_x = 10"
- case: line ends, the mark and a missing final newline are kept
  before: {a.py: "\uFEFFA = 1\r\nB = 1", b.txt: "a\r\nb\nc\r\n"}
  reply: "a.py\n```\n<<<<<<< SEARCH\nA = 1\n=======\nA = 2\nC = 3\n>>>>>>> REPLACE\n```\nb.txt\n```\na\nb\nc\nd\n```"
  after: {a.py: "\uFEFFA = 2\r\nC = 3\r\nB = 1", b.txt: "a\r\nb\nc\r\nd\r\n"}
- case: fences and an underline between the markers
  before: {README.md: "Title\n=======\n```\nold\n```\n"}
  reply: "README.md\n```\n<<<<<<< SEARCH\nTitle\n=======\n```\nold\n=======\nTitle\n=======\n```\nnew\n>>>>>>> REPLACE\n```"
  after: {README.md: "Title\n=======\n```\nnew\n```\n"}
- case: an underline in a docstring, between the markers
  before: {a.py: "def f():\n    \"\"\"Notes\n    =======\n    old\n    \"\"\"\n", b.py: "\"\"\"Title\n=======\nold\n\"\"\"\n"}
  reply: "a.py\n```\n<<<<<<< SEARCH\nNotes\n    =======\n    old\n=======\nNotes\n    =======\n    new\n>>>>>>> REPLACE\n```\nb.py\n```\n<<<<<<< SEARCH\nTitle\n=======\nold\n=======\nnew\n>>>>>>> REPLACE\n```"
  after: {a.py: "def f():\n    \"\"\"Notes\n    =======\n    new\n    \"\"\"\n", b.py: "\"\"\"new\n\"\"\"\n"}
- case: an underline, and then old lines that the file does not have
  before: {a.rst: "Title\n=======\nold\n"}
  reply: "a.rst\n```\n<<<<<<< SEARCH\nTitle\n=======\nodl\n=======\nTitle\n=======\nnew\n>>>>>>> REPLACE\n```"
  refuse: are not in a.rst
- case: an underline, and no divider
  before: {a.rst: "Title\n=======\nold\n"}
  reply: "a.rst\n```\n<<<<<<< SEARCH\nTitle\n=======\nold\n>>>>>>> REPLACE\n```"
  refuse: an edit is not complete
- case: a title alone, and a new heading
  before: {a.rst: "Title\n=======\nold\n"}
  reply: "a.rst\n```\n<<<<<<< SEARCH\nTitle\n=======\nHeading\n>>>>>>> REPLACE\n<<<<<<< SEARCH\nold\n=======\nMore\n=======\nnew\n>>>>>>> REPLACE\n```"
  after: {a.rst: "Heading\n=======\nMore\n=======\nnew\n"}
- case: other markers with no divider
  before: {a.txt: "A = 1\n"}
  reply: "a.txt\n```\n[SEARCH]\nA = 1\n[REPLACE]\nA = 2\n```"
  refuse: an edit is not complete
- case: other markers that do not close
  before: {a.txt: "A = 1\n"}
  reply: "a.txt\n```\n------- SEARCH\nA = 1\n=======\nA = 2\n```"
  refuse: an edit is not complete
- case: git's markers
  before: {a.txt: "A = 1\n"}
  reply: "a.txt\n```\n<<<<<<< HEAD\nA = 1\n=======\nA = 2\n>>>>>>> fix\n```"
  refuse: an edit is not complete
- case: markers without signs
  before: {a.txt: "one\n"}
  reply: "a.txt\n```\nSEARCH:\none\nREPLACE:\nuno\n```"
  refuse: an edit is not complete
- case: headings and banners are no markers
  reply: "a.md\n```\n## SEARCH\nTitle\n=====\n## REPLACE\n```\na.py\n```python\n# ---- SEARCH ----\nSEARCH = 1\n# ---- REPLACE ----\n```\na.txt\n```\n- SEARCH\n- REPLACE\n=== OLD ===\n=====\n=== NEW ===\n--- Search ---\nTitle\n=====\n```"
  after: {a.md: "## SEARCH\nTitle\n=====\n## REPLACE\n", a.py: "# ---- SEARCH ----\nSEARCH = 1\n# ---- REPLACE ----\n", a.txt: "- SEARCH\n- REPLACE\n=== OLD ===\n=====\n=== NEW ===\n--- Search ---\nTitle\n=====\n"}
- case: a file that is deleted and given again as it was gets plain line ends
  before: {a.txt: "a\r\nb"}
  reply: "DELETE a.txt\na.txt\n```\na\nb\n```"
  after: {a.txt: "a\nb\n"}
- case: an empty search makes a file
  reply: "a.py\n```\n<<<<<<< SEARCH\n=======\nA = 1\n>>>>>>> REPLACE\n```"
  after: {a.py: "A = 1\n"}
- case: an empty search in a file that has lines
  before: {a.py: "A = 1\n"}
  reply: "a.py\n```\n<<<<<<< SEARCH\n=======\nB = 1\n>>>>>>> REPLACE\n```"
  refuse: does not say where it goes
- case: lines that stand twice
  before: {a.py: "x = 1\ny = 2\nx = 1\n"}
  reply: "a.py\n```\n<<<<<<< SEARCH\nx = 1\n=======\nx = 2\n>>>>>>> REPLACE\n```"
  refuse: stand in 2 places in a.py
- case: markers that do not close
  before: {a.py: "A = 1\n"}
  reply: "a.py\n```\n<<<<<<< SEARCH\nA = 1\n=======\nA = 2\n```"
  refuse: an edit is not complete
- case: code outside the markers
  before: {a.py: "A = 1\n"}
  reply: "a.py\n```\nimport os\n<<<<<<< SEARCH\nA = 1\n=======\nA = os.sep\n>>>>>>> REPLACE\n```"
  refuse: code outside
- case: a gap between the markers
  before: {main.py: *two}
  reply: "main.py\n```\n<<<<<<< SEARCH\ndef a():\n    return 1\n=======\ndef a(x):\n    # ... existing code\n>>>>>>> REPLACE\n```"
  refuse: code was left out
- case: an edit of a file that is not there
  before: {main.py: "A = 1\n"}
  reply: "mian.py\n```\n<<<<<<< SEARCH\nA = 1\n=======\nA = 2\n>>>>>>> REPLACE\n```"
  refuse: no file mian.py. Did you mean 'main.py'

# Unified diffs
- case: wrong line numbers, and context without its blank lines
  before: {main.py: *two}
  reply: "```diff\n--- a/main.py\n+++ b/main.py\n@@ -70,2 +70,9 @@\n     return 1\n def b():\n-    return 2\n+    return 3\n```"
  after: {main.py: *three}
- case: context without its leading space, and no fence
  before: {a.py: "def f():\n    x = 1\n    return x\n"}
  reply: "Here:\n--- a.py.orig\n+++ a.py\n@@ ... @@\ndef f():\n    x = 1\n+    x += 1\n    return x\nThat is all."
  after: {a.py: "def f():\n    x = 1\n    x += 1\n    return x\n"}
- case: a diff that adds, deletes and renames
  before: {old.py: "O = 1\n", a.py: "A = 1\n"}
  reply: "```diff\ndiff --git a/new.py b/new.py\nnew file mode 100644\n--- /dev/null\n+++ b/new.py\n@@ -0,0 +1 @@\n+N = 1\n--- a/old.py\n+++ /dev/null\n@@ -1 +0,0 @@\n-O = 1\ndiff --git a/a.py b/b.py\nsimilarity index 90%\nrename from a.py\nrename to b.py\n--- a/a.py\n+++ b/b.py\n@@ -1 +1 @@\n-A = 1\n+A = 2\n```"
  after: {new.py: "N = 1\n", b.py: "A = 2\n"}
- case: a right line number tells two places apart
  before: {a.py: "x = 1\ny = 2\nx = 1\n"}
  reply: "a.py\n```diff\n@@ -3 +3 @@\n-x = 1\n+x = 2\n```"
  after: {a.py: "x = 1\ny = 2\nx = 2\n"}
- case: a wrong one does not
  before: {a.py: "x = 1\ny = 2\nx = 1\n"}
  reply: "a.py\n```diff\n@@ -4 +4 @@\n-x = 1\n+x = 2\n```"
  refuse: stand in 2 places
- case: a diff of a document with fences
  before: {README.md: "```\nold\n```\n"}
  reply: "```diff\n--- a/README.md\n+++ b/README.md\n@@ -1,3 +1,3 @@\n ```\n-old\n+new\n ```\n```"
  after: {README.md: "```\nnew\n```\n"}
- case: a patch in the words of apply_patch
  before: {main.py: *two}
  reply: "*** Begin Patch\n*** Update File: main.py\n@@ def b():\n-    return 2\n+    return 3\n*** Add File: n.py\n+N = 1\n*** End Patch"
  after: {main.py: *three, n.py: "N = 1\n"}
- case: one good edit and one that matches nowhere
  before: {a.py: "A = 1\n", main.py: *two}
  reply: "a.py\n```python\nA = 2\n```\nmain.py\n```diff\n def b():\n-    return 22\n+    return 3\n```"
  refuse: "(?s)nearest real lines.*def b\\(\\):\n    return 2\n"

# Deleting and renaming
- case: orders, each a whole line
  before: {old.py: "O = 1\n", a.py: "A = 1\n", x y.txt: "", y.txt: ""}
  reply: "Delete `old.py`\nRename a.py to pkg/b.py\n\nThese go too:\n- DELETE x y.txt\n```\nDELETE y.txt\n```"
  after: {pkg/b.py: "A = 1\n"}
- case: prose neither deletes nor renames
  before: {old.py: "O = 1\n", a.py: "A = 1\n"}
  reply: "Removed old.py (the import of it was unused)\nDelete old.py if you like\nDelete old.py.\n- Delete old.py\nDeleted old.py\nRename a.py to b.py later\nI moved a.py to b.py\n```sh\ngit rm old.py\nmv a.py b.py\n```\nTo start again:\n\nDelete old.py\nRename a.py to b.py\n\nDELETE /todos/1"
  after: {old.py: "O = 1\n", a.py: "A = 1\n"}
- case: a rename, then an edit under the new name
  before: {a.py: "A = 1\n"}
  reply: "RENAME a.py TO b.py\n\nb.py\n```\n<<<<<<< SEARCH\nA = 1\n=======\nA = 2\n>>>>>>> REPLACE\n```"
  after: {b.py: "A = 2\n"}
- case: the new file, then word of its rename
  before: {a.py: "A = 1\n"}
  reply: "b.py\n```python\nA = 2\n```\nRENAME a.py TO b.py"
  after: {b.py: "A = 2\n"}
- case: talk of deleting is no order
  before: {old.py: "O = 1\n", data.json: "[]\n"}
  reply: "Do not delete old.py. Remove old.py from the imports. Delete data.json to reset. I removed console.log.\n```sh\nrm data.json\n```"
  after: {old.py: "O = 1\n", data.json: "[]\n"}
- case: a file that the reply has just changed is not deleted
  before: {main.py: "X = 0\n"}
  reply: "```python\nX = 1\n```\n\n`DELETE main.py`"
  refuse: it changes main.py, and then deletes it
- case: a file that is deleted may be written afresh
  before: {main.py: *two}
  reply: "DELETE main.py\nmain.py\n```python\nX = 1\n```"
  after: {main.py: "X = 1\n"}
- case: a rename onto a file
  before: {a.py: "A = 1\n", b.py: "B = 1\n"}
  reply: "Rename a.py to b.py"
  refuse: which exists
- case: a rename out of the project
  before: {a.py: "A = 1\n"}
  reply: "Rename a.py to ../b.py"
  refuse: outside the project

# Found by benchmarks/edit_fuzz.py and by mutating the cases above
- case: a function as far as its change
  before: {a.py: "def a(x):\n    print(x)\n    print(1)\n    assert x\n\n\ndef b():\n    pass\n"}
  reply: "a.py\n```python\ndef a(x):\n    print(x + 1)\n    print(1)\n```"
  refuse: not a whole file
- case: lines that do not parse, around the only function's name
  only: user
  before: {a.py: "@mark(\n    1,\n)\ndef a(x):\n    print(x)\n    print(1)\n"}
  reply: "a.py\n```python\n)\ndef a(y):\n```"
  refuse: not a whole file
- case: a class in which a method may be renamed or new
  before: {a.py: "class A:\n    def f(self):\n        return 1\n\n    def g(self):\n        return 2\n\n\ndef b():\n    pass\n"}
  reply: "a.py\n```python\nclass A:\n    def f(self):\n        return 1\n\n    def h(self):\n        return 2\n```"
  refuse: not a whole file
- case: tildes after a colon, and nothing else
  reply: "Here:~~~"
  refuse: cut off
- case: advice on using the program is no order
  reply: ".env.example\n```\nKEY=\n```\nRename .env.example to .env and fill it in. Delete todos.json."
  after: {.env.example: "KEY=\n"}
- case: a rule in place of a style sheet of one line
  before: {a.css: "body { margin: 0 } h1 { top: 0 }\n"}
  reply: "a.css\n```css\nh1 { top: 1px }\n```"
  refuse: not a whole file

# Seen from a small model
- case: two files in one fence, each under its name
  before: {shop.py: "A = 1\n", test_shop.py: "from shop import A\n"}
  reply: "```python\n# shop.py\nA = 2\n\n# test_shop.py\nfrom shop import A\nassert A\n\n# --- File: new.py ---\nN = 1\n```"
  after: {shop.py: "# shop.py\nA = 2\n", test_shop.py: "from shop import A\nassert A\n", new.py: "N = 1\n"}
- case: a comment that names a data file is a comment
  reply: "main.py\n```python\nA = 1\n\n# config.json\nB = open('config.json')\n```"
  after: {main.py: "A = 1\n\n# config.json\nB = open('config.json')\n"}
- case: a new function where the last one was
  before: {a.py: "def a():\n    return 1\n\n\ndef greet():\n    return 'hi'\n"}
  reply: "a.py\n```python\ndef a():\n    return 1\n\n\ndef average(xs):\n    return sum(xs)\n"
  after: {a.py: "def a():\n    return 1\n\n\ndef greet():\n    return 'hi'\n\n\ndef average(xs):\n    return sum(xs)\n"}
- case: the start of a line, with lines put before it
  before: {a.py: "class A:\n    def f(self):\n        pass\n"}
  reply: "a.py\n```\n<<<<<<< SEARCH\ndef f(\n=======\ndef e(self):\n    pass\n\ndef f(\n>>>>>>> REPLACE\n```"
  after: {a.py: "class A:\n    def e(self):\n        pass\n\n    def f(self):\n        pass\n"}
