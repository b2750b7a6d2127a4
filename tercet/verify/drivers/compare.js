// Runs a task's call examples, under Node or in a page. `names` holds the functions that they may call.
async (names, examples, calls) => {
  const scope = { True: true, False: false, None: null, ...names };
  const evaluate = async (source) => new Function(...Object.keys(scope), `return (${source})`)(...Object.values(scope));
  const same = (got, want) => {
    if (typeof got === "number" && typeof want === "number") return Math.abs(got - want) <= 1e-9 + 1e-6 * Math.abs(want);
    if (!got || !want || typeof got !== "object" || typeof want !== "object") return got === want;
    const keys = Object.keys(want);
    const alike = Array.isArray(got) === Array.isArray(want) && Object.keys(got).length === keys.length;
    return alike && keys.every((key) => same(got[key], want[key]));
  };
  const shown = (value) => (typeof value === "number" ? String(value) : String(JSON.stringify(value))).slice(0, 300);
  const events = [];
  for (const { source, want } of examples) {
    try {
      const value = await evaluate(source);
      const wanted = await evaluate(want).catch(() => want);
      events.push({ fault: !want || same(value, wanted) ? "" : `gave ${shown(value)}` });
    } catch (error) {
      events.push({ fault: `raised ${error}` });
    }
  }
  for (const source of calls) events.push({ value: await evaluate(source).then(shown, () => null) });
  return events;
}
