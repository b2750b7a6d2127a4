import pytest

from tercet.project import symbols, syntax


def test_unimplemented_bodies_are_found_by_syntax_tree():
    code = (
        "def a():\n    pass\ndef b():\n    'doc'\n    raise NotImplementedError\n"
        "def c():\n    try:\n        a()\n    except OSError:\n        pass\n"
        "class E(Exception):\n    pass\nclass H(Base):\n    def log(self):\n        pass\n"
    )
    assert syntax.unimplemented(code) == ["a", "b"]


def test_an_expression_of_600_terms_is_checked():
    code = "try:\n    import fast\nexcept ImportError:\n    x = missing + " + " + ".join(["1"] * 600) + "\n"
    assert syntax.undefined_names(code) == [(4, "missing")]
    assert syntax.imports(code) == set()


@pytest.mark.parametrize(
    ("name", "code", "header"),
    [
        ("a.py", "class A:\n    @x\n    def f(self,\n          y):  # why\n        pass\n", "def f(self, y):"),
        ("a.js", "class A {\n  f(y) {\n  }\n}\n", "f(y)"),
        ("a.mjs", "export function A() {\n  const f = (y) => y;\n}\n", "const f = (y) =>"),
        ("a.ts", "class A {\n  f(y: number): void {}\n}\n", "f(y: number): void"),
        ("a.tsx", "class A {\n  f() { return <b/>; }\n}\n", "f()"),
        ("a.go", "package p\ntype A int\nfunc (a A) f(y int) {}\n", "func (a A) f(y int)"),
        ("a.rs", "impl A {\n    pub fn f(&self) {}\n}\n", "pub fn f(&self)"),
        ("A.java", "class A {\n  int f(int y) { return y; }\n}\n", "int f(int y)"),
        ("a.c", "struct A { int y; };\nchar *f(int y) { return 0; }\n", "char *f(int y)"),
        ("a.cpp", "class A {\n  int f() { return 1; }\n};\n", "int f()"),
        ("a.rb", "class A\n  def f(y)\n    y\n  end\nend\n", "def f(y)"),
    ],
)
def test_definitions_in_every_language(name, code, header):
    found = symbols.definitions(name, code)
    assert [each.name for each in found] == ["A", "f"] and found[1].header == header
    assert symbols.parses(name, code) and symbols.parses(name, code + "}(") is False
