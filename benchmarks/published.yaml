# Published projects, each with a line, a right way to rewrite it, and a wrong way that its own tests catch.
# A model wrote the changes.

more-itertools:
  pip: more-itertools==11.2.1
  file: more_itertools/more.py
  function: ilen
  old: "    return sum(compress(repeat(1), zip(iterable)))"
  right: "    return sum(1 for _ in iterable)"
  wrong: "    return sum(1 for item in iterable if item)"

humanize:
  pip: humanize==4.17.0
  checkout: true
  file: src/humanize/number.py
  function: ordinal
  old: "    digit = 0 if value % 100 in (11, 12, 13) else value % 10"
  right: "    digit = 0 if 11 <= value % 100 <= 13 else value % 10"
  wrong: "    digit = 0 if 11 <= value % 100 < 13 else value % 10"

tabulate:
  pip: tabulate==0.10.0
  file: tabulate/__init__.py
  function: _padleft
  old: '    fmt = "{0:>%ds}" % width'
  right: '    fmt = f"{{0:>{width}s}}"'
  wrong: '    fmt = f"{{0:^{width}s}}"'

click:
  pip: click==8.5.1
  file: src/click/_compat.py
  function: term_len
  old: "    return len(strip_ansi(x))"
  right: "    return len(strip_ansi(x)) if x else 0"
  wrong: "    return len(strip_ansi(x)) + 1"

cachetools:
  pip: cachetools==8.0.5
  file: src/cachetools/__init__.py
  function: LFUCache.popitem
  old: "        key = next(iter(curr.keys))  # least recently used key with the lowest use count"
  right: "        key, *_ = curr.keys"
  wrong: "        key, *_ = root.prev.keys"

django-filter:
  pip: django-filter==26.2
  file: django_filters/filters.py
  function: RangeFilter.filter
  old: "                value = (value.start, value.stop)\n            elif value.start is not None:\n                self.lookup_expr = \"gte\""
  right: "                value = (value.start, value.stop)\n            elif not (value.start is None):\n                self.lookup_expr = \"gte\""
  wrong: "                value = (value.start, value.stop)\n            elif value.start is not None:\n                self.lookup_expr = \"gt\""

django-formtools:
  pip: django-formtools==2.7
  file: formtools/wizard/views.py
  function: get_prev_step
  old: "        if key >= 0:"
  right: "        if key > -1:"
  wrong: "        if key > 0:"

django-widget-tweaks:
  pip: django-widget-tweaks==1.7.0
  file: widget_tweaks/templatetags/widget_tweaks.py
  function: add_error_class
  old: "    if hasattr(field, \"errors\") and field.errors:\n        return add_class(field, css_class)"
  right: "    if getattr(field, \"errors\", None):\n        return add_class(field, css_class)"
  wrong: "    if hasattr(field, \"errors\"):\n        return add_class(field, css_class)"

minimist:
  npm: minimist@1.2.8
  file: index.js
  function: isNumber
  old: "\tif ((/^0x[0-9a-f]+$/i).test(x)) { return true; }"
  right: "\tif ((/^0x[\\da-f]+$/i).test(x)) { return true; }"
  wrong: "\tif ((/^0x\\d+$/i).test(x)) { return true; }"

commander:
  debian: node-commander=9.4.1-1
  file: lib/argument.js
  function: humanReadableArgName
  old: "  const nameOutput = arg.name() + (arg.variadic === true ? '...' : '');"
  right: "  const nameOutput = `${arg.name()}${arg.variadic ? '...' : ''}`;"
  wrong: "  const nameOutput = arg.name() + (arg.variadic && arg.required ? '...' : '');"

entities:
  npm: entities@6.0.0
  check: npx vitest run --exclude src/index.spec.ts  # the release lacks that file's data, and the linters' settings
  file: src/escape.ts
  function: encodeXML
  old: "            lastIndex = index + 1;"
  right: "            lastIndex = 1 + index;"
  wrong: "            lastIndex = index;"

magic-string:
  debian: node-magic-string=0.30.10-1
  release: trixie
  file: src/utils/getLocator.js
  function: getLocator
  old: "\t\t\tif (index < lineOffsets[m]) {"
  right: "\t\t\tif (lineOffsets[m] > index) {"
  wrong: "\t\t\tif (lineOffsets[m] >= index) {"

uuid:
  debian: golang-github-google-uuid=1.3.0-1
  file: uuid.go
  function: Variant
  old: "\tcase (uuid[8] & 0xe0) == 0xc0:"
  right: "\tcase uuid[8]>>5 == 6:"
  wrong: "\tcase (uuid[8] & 0xc0) == 0xc0:"

lazy-regex:
  crate: lazy-regex-2.4.1
  members: {src/proc_macros: lazy-regex-proc_macros-2.4.1}
  file: src/proc_macros/regex_code.rs
  function: try_from
  old: "                'i' => case_insensitive = true,"
  right: "                'i' => case_insensitive |= true,"
  wrong: "                'i' => case_insensitive &= true,"
