// Keeps a page current while it shows something under way. Every page works without this.
"use strict";
(() => {
  // A page that does not change is asked for ever less often.
  const quickest = 2000, slowest = 30000, patience = 20000;
  const regions = ["nav", "main"];
  let wait = quickest, timer, last;

  const isEdited = (field) => {
    if (field.matches("select")) return field.selectedIndex > 0 && !field.selectedOptions[0].defaultSelected;
    if (field.matches("[type=radio], [type=checkbox]")) return field.checked !== field.defaultChecked;
    return field.value !== field.defaultValue;
  };
  const fields = "input:not([type=hidden]), textarea, select";
  const isInUse = (node) => node instanceof Element &&
    [...node.querySelectorAll(fields)].some((field) => field === document.activeElement || isEdited(field));

  // What has an id is only ever updated from its namesake, so a button never turns into another under the pointer.
  const keyOf = (node) => `${node.nodeName}#${node.id ?? ""}`;

  function update(shown, fresh) {
    if (!(shown instanceof Element)) {
      if (shown.data !== fresh.data) shown.data = fresh.data;
      return;
    }
    // A form in use stays whole, with the state that its user saw when they began.
    if (shown.matches("form") && isInUse(shown)) return;
    for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
      const value = fresh.getAttribute(name);
      if (name === "open" || value === shown.getAttribute(name)) continue;
      if (value === null) shown.removeAttribute(name);
      else shown.setAttribute(name, value);
    }
    updateChildren(shown, fresh);
  }

  function updateChildren(shown, fresh) {
    const unmatched = Map.groupBy(shown.childNodes, keyOf);
    const pairs = [...fresh.childNodes].map((child) => [unmatched.get(keyOf(child))?.shift(), child]);
    const gone = new Set([...unmatched.values()].flat());
    for (const node of gone) if (!isInUse(node)) node.remove();
    let next = shown.firstChild;
    for (const [match, child] of pairs) {
      while (gone.has(next)) next = next.nextSibling;
      if (match) update(match, child);
      // To move a node would take the focus from it, so those before it move instead.
      if (match && (match === next || isInUse(match))) next = match.nextSibling;
      else shown.insertBefore(match ?? child, next);
    }
  }

  function show(request) {
    const fresh = request.response;
    const samePage = request.status === 200 && fresh?.querySelector("main") &&
      new URL(request.responseURL).pathname === location.pathname;
    document.getElementById("stale").hidden = Boolean(samePage);
    const content = samePage ? fresh.querySelector("main").outerHTML : last;
    wait = content === last ? Math.min(wait * 1.3, slowest) : quickest;
    last = content;
    if (!samePage) return;
    for (const region of regions) update(document.querySelector(region), fresh.querySelector(region));
  }

  function poll() {
    timer = undefined;
    if (document.hidden || !document.querySelector("main[data-under-way]")) return;
    // Unlike fetch, this parses the page with no exception from the content security policy.
    const request = new XMLHttpRequest();
    timer = null;
    request.open("GET", location.href);
    request.responseType = "document";
    request.timeout = patience;
    request.onloadend = () => {
      show(request);
      timer = setTimeout(poll, wait);
    };
    request.send();
  }

  // The timer is null while a request is out.
  document.addEventListener("visibilitychange", () => {
    if (timer === null) return;
    clearTimeout(timer);
    wait = quickest;
    poll();
  });
  timer = setTimeout(poll, wait);
})();
