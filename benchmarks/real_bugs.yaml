# Bugs that maintainers fixed between two published releases. A model wrote the reports, after reading the fixes.
# hidden: the test runner's arguments that select the maintainers' tests in the fixed release. cases: how many that is.
# remove, add: what turns a release into a checkout whose tests run. suite: the only test files that are kept.

cachetools:  # a hang
  registry: pip
  buggy: cachetools==8.0.2
  fixed: cachetools==8.0.3
  install: [pytest]
  hidden: [tests/test_threading.py, -k, cond_recursion or cond_recursive_error]
  cases: 4
  report: |
    Our worker freezes for good since we swapped functools.lru_cache for the one in cachetools.func. No exception, no
    CPU use, and there is only one thread. Boiled down:

        from cachetools.func import lru_cache

        tries = []

        @lru_cache(maxsize=8)
        def token():
            tries.append(1)
            return token() + 1 if len(tries) < 3 else 0   # the real one retries after logging in again

        print(token())

    With functools this prints 2, and a second token() is a hit that gives 2 again (1 hit, 3 misses in all). I would
    expect the same here. It also happens with @cached and @cachedmethod when I pass a condition. We do rely on other
    threads waiting for the first call instead of computing the value as well, so please keep that.

click:  # a second interrupt
  registry: pip
  buggy: click==8.5.0
  fixed: click==8.5.1
  install: [pytest]
  hidden: [tests/test_abort_interrupt.py, -k, while_reporting]
  cases: 6
  report: |
    People who hit Ctrl-C twice in quick succession in our CLI sometimes get a full KeyboardInterrupt traceback that
    ends somewhere inside click, where they should get "Aborted!" and exit code 1. We have seen it at a prompt and in
    the middle of a long command, more often on slow terminals. Once it also happened with a single Ctrl-C, just as one
    of our ClickExceptions (exit_code = 3) was being printed, and the wrapper script got the wrong status.

    I don't mind if the message is lost in such a case, but there should be no traceback, and the program should exit
    with the code that it was about to exit with.

mistune:  # the fix goes across the inline parser and five plugins
  registry: pip
  buggy: mistune==3.3.4
  fixed: mistune==3.4.0
  install: [pytest]
  hidden: [tests/test_inline_limits.py, -k, shares_one_depth_budget or respect_the_remaining_budget]
  cases: 17
  report: |
    The inline nesting limits don't hold once syntaxes are mixed. We render comments from strangers and walk the AST
    recursively, so we set max_emphasis_depth and max_image_depth low. But each counts only its own kind, and
    strikethrough, mark, insert, spoilers and the rest aren't counted at all, so a comment that alternates them comes
    out deeper than either limit.

    BlockParser has max_nested_level, and we need the same for inline content: with
    `Markdown(inline=InlineParser(max_nested_level=3))` no paragraph should hold more than 3 levels of tokens with
    children, whichever syntax or bundled plugin made them. That includes the ones that appear by themselves: with a
    limit of 1, `~~<https://example.com>~~` is a strikethrough with only text inside, and likewise for e-mail addresses,
    bare URLs, abbreviations and ruby with a link. What is too deep can stay plain text, but the rest of the paragraph
    must still be parsed: a `[ok](/ok) *em*` after 30 levels of `~~ before *![alt ...](/image)* after ~~` is still a
    link and an emphasis. The two old options should keep working.

sqlparse:  # crashes with more than one cause
  registry: pip
  buggy: sqlparse==0.6.0
  fixed: sqlparse==0.6.1
  install: [pytest]
  hidden: [tests/test_regressions.py, -k, malformed_input_does_not_crash]
  cases: 5
  report: |
    Our editor formats SQL while people type, so format() sees a lot of half-written statements. Mostly that's fine,
    but our error log has these:

        sqlparse.format('( as )', reindent=True)                 # IndexError, also with strip_whitespace=True
        sqlparse.format('( :: )', reindent=True)                 # IndexError
        sqlparse.format('case , end', reindent_aligned=True)     # ValueError

    and aligned formatting also blows up on a CASE that has a BEGIN ... END block in one of its branches. The parser is
    advertised as non-validating, so I'd expect to get some string back, however ugly.

tomlkit:  # shows only at run time
  registry: pip
  buggy: tomlkit==0.15.2
  fixed: tomlkit==0.15.3
  install: [pytest, PyYAML]
  hidden: [tests/test_api.py, -k, subsequent_key_at_nesting_limit]
  cases: 1
  report: |
    Fuzzing our config loader turned up a valid file that tomlkit can't read, though tomllib can:

        import tomlkit
        key = ".".join(["a"] * 100)
        tomlkit.parse(f"{key} = 1\n")             # fine
        tomlkit.parse(f"{key} = 1\na.b = 2\n")    # RecursionError

    It is the same under a [table] header. A key of 101 parts gets a clean parse error about nesting, so 100 is meant to
    be allowed, and I'd expect doc["a"]["b"] == 2. Raising the interpreter's recursion limit is not an option for us.

zod:  # TypeScript
  registry: npm
  buggy: zod@4.6.5
  fixed: zod@4.6.6
  install: [vitest@3, typescript@5]
  remove: ["index.*", "compile.*", locales, mini, v3, v4, v4-mini, src/v3/tests, src/v3/benchmarks]
  suite: [array, async-parsing, checks, codec, compile, continuability, error, map, object, pipe, record, refine, set,
          transform, tuple, union]  # all 196 test files take minutes
  add:
    vitest.config.mts: |
      const resolve = { conditions: ["@zod/source"] };

      export default {
        resolve,
        ssr: { resolve },
        test: { include: ["src/**/*.test.ts"], testTimeout: 60000 },
      };
  hidden: [src/v4/classic/tests/array.test.ts, src/v4/classic/tests/map.test.ts, src/v4/classic/tests/set.test.ts,
           -t, upper size bound|bigger than max]
  cases: 3
  report: |
    .max() doesn't protect us from big payloads (Zod 4). Someone posted two million numbers to an endpoint that has
    `z.array(z.string()).max(100)`, and the process spent seconds validating every element and built two million
    issues before it got round to saying that the array is too long.

    An input that is over the limit should fail straight away, with just the one too_big issue that it gets today (same
    path, same custom message), and without running the element schema or the refinements chained after it. The same
    goes for too many elements with .length(), and for z.set() and z.map(). A value of the wrong type should of course
    still be invalid_type. We also have `z.array(x).overwrite((a) => a.slice(0, 2)).max(2)` in one place, which has to
    go on accepting long arrays.
