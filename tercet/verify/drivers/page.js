// Runs in each page before its own scripts, so that it sees which elements listen for the user.
(() => {
  const CONTROLS = "button, summary, [onclick], [role=button], a[href^='#'], a[href^='javascript'], select, "
    + "input:is([type=submit], [type=button], [type=checkbox], [type=radio], [type=range])";
  const listeners = new WeakSet();
  let changed = true; // a new page is a change, until watch() starts afresh
  let keys = false;
  let fields = "";

  const listen = EventTarget.prototype.addEventListener;
  EventTarget.prototype.addEventListener = function (type, ...rest) {
    if (/^(click|mousedown|pointerdown|submit)$/.test(type) && this instanceof Element) listeners.add(this);
    if (/^key/.test(type)) keys = true;
    return listen.call(this ?? window, type, ...rest);
  };

  let due = 0;
  for (const name of ["setTimeout", "setInterval"]) {
    const start = window[name];
    window[name] = (action, delay, ...rest) => {
      if (delay <= 2000) due = Math.max(due, Date.now() + Number(delay));
      return start(action, delay, ...rest);
    };
  }

  const isUsable = (each) => each.getClientRects().length > 0 && !each.disabled;
  const delegates = (each) => listeners.has(each.parentElement) && each.tagName !== "FORM";
  const isControl = (each) => each.matches(CONTROLS) || each.onclick || (listeners.has(each) && each.tagName !== "FORM")
    || (delegates(each) && each.parentElement.tagName !== "FORM");
  const values = () => [...document.querySelectorAll("input, textarea")].map((each) => each.value).join()
    + [...document.querySelectorAll("canvas")].map((each) => each.toDataURL()).join();
  const mark = (each) => {
    const all = [...document.querySelectorAll(each.tagName)].filter((other) => other.className === each.className);
    return `${each.tagName}#${each.id}.${each.className}:${all.indexOf(each)}`;
  };

  window.tercet = {
    mark: (each) => `${mark(each)}|${each.innerText}`,
    get takesKeys() {
      return keys || Boolean(window.onkeydown || document.onkeydown || document.querySelector("[onkeydown], [onkeyup]"));
    },
    next(pressed) {
      const fresh = [...document.querySelectorAll("body *")].filter((each) => isControl(each) && isUsable(each));
      // Three of a kind are enough where each press adds another, as in a list.
      const isSpent = (each) => pressed.filter((old) => old.endsWith(`|${each.innerText}`)).length >= 3 && each.innerText;
      return fresh.find((each) => !pressed.some((old) => old.startsWith(`${mark(each)}|`)) && !isSpent(each)) ?? null;
    },
    press(each) {
      fields = values();
      if (each.matches("select, [type=range]")) {
        if (each.options) each.selectedIndex = each.options.length - 1;
        for (const type of ["input", "change"]) each.dispatchEvent(new Event(type, { bubbles: true }));
      } else {
        for (const type of ["mousedown", "mouseup", "click"]) {
          const { x, y, width, height } = each.getBoundingClientRect();
          const place = { clientX: x + width / 2, clientY: y + height / 2 };
          each.dispatchEvent(new MouseEvent(type, { bubbles: true, cancelable: true, view: window, ...place }));
        }
      }
      changed ||= values() !== fields || Boolean(each.form && !each.form.checkValidity());
    },
    // Gives the number of buttons, from which some effect can be expected.
    watch() {
      changed = false;
      const everything = { subtree: true, childList: true, attributes: true, characterData: true };
      new MutationObserver(() => { changed = true; }).observe(document, everything);
      return [...document.querySelectorAll("button, input[type=button], input[type=submit]")].filter(isUsable).length;
    },
    // The milliseconds until each short timer that was started so far has fired.
    timers: () => Math.max(due - Date.now(), 0),
    hasChanged: () => changed || values() !== fields,
  };
})();
