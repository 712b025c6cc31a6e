/** What a person has typed or marked for one item, and has not sent. */
interface Draft {
  /** The attempt that was shown when they began their edit. */
  attempt?: string;
  output?: string;
  note?: string;
  marks?: Record<string, string>;
  /** The attempt whose verdicts the marks are about. */
  markedAttempt?: string;
}

type Control = HTMLInputElement | HTMLTextAreaElement;
type Morph = (
  from: Element,
  to: string,
  options: Record<"onBeforeElUpdated" | "onBeforeElChildrenUpdated", (from: Element, to: Element) => boolean>,
) => void;

/**
 * Runs in the browser, from its source text, so it can use nothing from outside itself. The server renders every
 * screen; this fetches them, keeps drafts in the browser's storage, and sends answers.
 */
export function pageScript(morph: Morph): void {
  const POLL_MS = 1000;
  const find = <T extends HTMLElement>(selector: string) => document.querySelector<T>(selector);
  const all = <T extends HTMLElement>(selector: string) => [...document.querySelectorAll<T>(selector)];
  const item = () => find("#item")?.dataset ?? {};
  const original = (): string => JSON.parse(find("#editor")?.dataset.text ?? '""');
  const notice = find("#notice") as HTMLElement;
  const undoLast = find("#undo-last") as HTMLElement;
  let params = new URLSearchParams(location.search);
  let [version, latest, pending, noticeTimer] = ["", 0, 0, 0];
  let [isSending, isOffline] = [false, false];
  /** A new attempt came while a button had the focus, so the next Enter must not answer for it. */
  let isUnread = false;

  // Storage can be full or switched off. A draft then lasts as long as the page.
  const unsaved = new Map<string, string | null>();
  function stored(key: string, storage: "localStorage" | "sessionStorage" = "localStorage"): string | null {
    try {
      return unsaved.has(key) ? (unsaved.get(key) ?? null) : window[storage].getItem(key);
    } catch {
      return null;
    }
  }
  function store(key: string, value: string | null, storage: "localStorage" | "sessionStorage" = "localStorage"): void {
    try {
      if (value === null) window[storage].removeItem(key);
      else window[storage].setItem(key, value);
      unsaved.delete(key);
    } catch {
      unsaved.set(key, value);
    }
  }
  const viewer = stored("viewer", "sessionStorage") ?? crypto.randomUUID();
  store("viewer", viewer, "sessionStorage");
  addEventListener("beforeunload", (event) => {
    if ([...unsaved].some(([key, value]) => key.startsWith("draft") && value)) event.preventDefault();
  });

  function draft(): Draft {
    const saved: Draft = JSON.parse(stored(`draft ${item().key}`) ?? "{}");
    return saved.markedAttempt === item().attempt ? saved : { ...saved, marks: undefined };
  }
  function change(changes: Draft): void {
    const next = { ...draft(), ...changes, markedAttempt: item().attempt };
    if (draft().output === undefined || next.output === undefined) next.attempt = item().attempt;
    store(`draft ${item().key}`, JSON.stringify(next));
    fillIn();
  }
  const isEdited = ({ output }: Draft) =>
    output !== undefined && output.replaceAll("\r", "") !== original().replaceAll("\r", "");

  function tell(text: string, tone = "good"): void {
    Object.assign(notice, { textContent: text, className: tone });
    clearTimeout(noticeTimer);
    if (!isOffline) noticeTimer = window.setTimeout(() => notice.replaceChildren(), tone === "good" ? 3000 : 10_000);
  }

  /** The object that holds a field's value, and its key there. Undefined while the JSON is half typed. */
  function slotOf(
    field: Control,
    text: string,
  ): { data: unknown; holder: Record<string, unknown>; key: string } | undefined {
    try {
      const [data, path] = [JSON.parse(text), JSON.parse(field.dataset.path as string) as string[]];
      const key = path.pop() as string;
      const holder = path.reduce((parent, step) => parent[step], data);
      return Object.hasOwn(holder, key) ? { data, holder, key } : undefined;
    } catch {
      return undefined;
    }
  }

  function valueIn(field: HTMLInputElement): unknown {
    const { type, value, dataset } = field;
    if (type === "checkbox") return field.checked;
    // An emptied number is kept as null, so that it stays empty and blocks the answer if it is required.
    if (type === "number") return field.valueAsNumber;
    if (value === "" && "wasNull" in dataset) return null;
    try {
      return "json" in dataset ? JSON.parse(value) : value;
    } catch {
      return value;
    }
  }

  /** Puts the draft into the controls, which the server sends empty. */
  function fillIn(): void {
    const now = draft();
    const text = now.output ?? original();
    const put = (control: Control | null, value: string) => {
      if (control && control !== document.activeElement && control.value !== value) control.value = value;
    };
    put(find("[name=q]"), params.get("q") ?? "");
    put(find("[name=by]"), stored("by") ?? notice.dataset.by ?? "");
    put(find("[name=note]"), now.note ?? "");
    put(find("[name=output]"), text);
    for (const field of now.output === undefined ? [] : all<HTMLInputElement>("[data-path]")) {
      const slot = slotOf(field, text);
      field.disabled = !slot;
      field.checked = slot?.holder[slot.key] === true;
      const value = slot?.holder[slot.key] ?? "";
      put(field, typeof value === "string" ? value : JSON.stringify(value));
    }
    for (const button of all("[data-mark]")) {
      const mark = now.marks?.[JSON.parse(button.dataset.criterion as string)];
      button.setAttribute("aria-pressed", String(mark === button.dataset.mark));
    }
    const { classList } = document.body;
    classList.toggle("editing", now.output !== undefined);
    classList.toggle("edited", isEdited(now));
    classList.toggle("stale", now.output !== undefined && (now.attempt !== item().attempt || !find("[data-do=write]")));
  }

  /** Keeps the item in the address, so that an update or a reload never shows another one. */
  function settle(): void {
    params.delete("after");
    params.set("view", find("#screen")?.dataset.view ?? "");
    const { key } = item();
    if (key) params.set("item", key);
    if (`?${params}` !== location.search) history.replaceState(null, "", `?${params}`);
    fillIn();
  }

  /** Scrolls the list to the item, and a long text to the first quote that a fault rests on. */
  function reveal(): void {
    for (const box of all(".queue ol, .pane:not(:last-child)")) {
      const place = box.querySelector<HTMLElement>("[aria-current], mark.warn");
      const isHidden =
        place &&
        (place.offsetTop < box.scrollTop || place.offsetTop + place.offsetHeight > box.scrollTop + box.clientHeight);
      if (isHidden) box.scrollTop = place.offsetTop - (box.clientHeight - place.offsetHeight) / 2;
    }
  }

  function draw(markup: string): void {
    const before = { ...item() };
    const isSameItem = markup.includes(`id="item" data-key="${before.key}"`);
    const focused = document.activeElement as HTMLElement;
    const wasInItem = find("#item")?.contains(focused);
    if (!isSameItem) find("#item")?.remove();
    morph(find("#screen") as Element, markup, {
      onBeforeElUpdated: (from, to) => {
        if (from.matches("details")) to.toggleAttribute("open", from.hasAttribute("open"));
        const isOurs =
          from.matches("input, textarea") && from.getAttribute("data-path") === to.getAttribute("data-path");
        return !isOurs && !(from.matches("select") && from === focused);
      },
      // The fields of a newer attempt must not take the place of the one that is being typed in.
      onBeforeElChildrenUpdated: (from) => !(from.id === "editor" && from.contains(focused)),
    });
    // An element that the update moved has lost the focus.
    if (focused.isConnected) focused.focus({ preventScroll: true });
    settle();
    if (isSameItem) {
      if (before.best === item().best || !find("#do-accept, #do-confirm")) return;
      isUnread = focused.matches("button");
      tell("This item has a new attempt.", "warn");
      return;
    }
    reveal();
    if (wasInItem) find("#item h2")?.focus();
  }

  async function load(): Promise<void> {
    // A chosen attempt belongs to one item.
    if (!params.has("item")) params.delete("attempt");
    const own = ++latest;
    pending++;
    try {
      const response = await fetch(`/screen?${params}&viewer=${viewer}&version=${version}`);
      const markup = await response.text();
      if (!response.ok) throw new Error(markup);
      if (own !== latest) return;
      if (isOffline) notice.replaceChildren();
      isOffline = false;
      version = response.headers.get("x-version") ?? "";
      if (markup) draw(markup);
      else settle();
    } catch (error) {
      isOffline = true;
      const why = error instanceof TypeError ? "The review command has stopped." : (error as Error).message;
      tell(`${why} What you typed is kept in this browser.`, "bad");
    } finally {
      pending--;
    }
  }

  /** Sends an answer, and then shows the screen. `done` is called between the two if the answer was taken. */
  async function post(answer: object, done: (text: string, seq: string | null) => void): Promise<void> {
    const body = JSON.stringify({ ...answer, by: find<Control>("[name=by]")?.value });
    isSending = true;
    // An update that is on its way would show the item as it was.
    latest++;
    try {
      const response = await fetch(`/answer?token=${params.get("token")}`, { method: "POST", body });
      const text = await response.text();
      tell(text, response.ok ? "good" : "bad");
      // A refused answer leaves the same item on the screen, so a corrected one need not wait for the update.
      isSending = response.ok;
      if (response.ok) done(text, response.headers.get("x-seq"));
      await load();
    } catch {
      tell("The answer may not have arrived. What you typed is kept in this browser.", "bad");
    } finally {
      isSending = false;
    }
  }

  /** Takes an answer back, and goes to its item. */
  function undo(key: string | undefined, seq: string | undefined): void {
    void post({ key, seq: Number(seq), action: "undo" }, () => {
      if (undoLast.dataset.item === key) undoLast.hidden = true;
      params.set("item", key as string);
      params.delete("attempt");
    });
  }

  function send(action: string): void {
    const now = draft();
    const { key, seq, attempt } = item();
    const usesEdit = action === "accept" || action === "edit";
    if (usesEdit && all<Control>("[data-path]").some((field) => isEdited(now) && !field.reportValidity())) return;
    if (isEdited(now) && !usesEdit && action !== "guide" && !confirm("This answer throws your edit away. Go on?"))
      return;
    const output = usesEdit && isEdited(now) ? now.output : undefined;
    const { note, marks } = now;
    void post(
      { key, seq: Number(seq), attempt: Number(attempt) || undefined, action, note, marks, output },
      (text, at) => {
        store(`draft ${key}`, null);
        if (!at) return;
        Object.assign(undoLast.dataset, { item: key, seq: at });
        undoLast.firstElementChild?.replaceChildren(`Undo: ${text}`);
        undoLast.hidden = false;
        if (params.get("item") !== key) return;
        params.delete("item");
        params.set("after", key as string);
      },
    );
  }

  addEventListener("click", (event) => {
    const target = (event.target as Element).closest<HTMLElement>("a[href^='?'], [data-do], [data-mark]");
    if (!target || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    const { do: action, mark, criterion = "" } = target.dataset;
    if (mark) {
      const id: string = JSON.parse(criterion);
      const { [id]: earlier, ...others } = draft().marks ?? {};
      change({ marks: earlier === mark ? others : { ...others, [id]: mark } });
    } else if (action === "write") {
      change({ output: draft().output ?? original() });
      find("#editor textarea, #editor input")?.focus();
    } else if (action === "discard") {
      if (!isEdited(draft()) || confirm("Throw your edit away?")) change({ output: undefined });
    } else if (action && isUnread && event.detail === 0) {
      isUnread = false;
      tell("This item has a new attempt. Read it, and press Enter again.", "warn");
    } else if (action) {
      // The second click of a double click would answer the next item.
      if (isSending || event.detail > 1) return;
      if (target === undoLast) undo(target.dataset.item, target.dataset.seq);
      else if (action === "undo") undo(item().key, item().seq);
      else send(action);
    } else {
      history.pushState(null, "", target.getAttribute("href"));
      params = new URLSearchParams(location.search);
      void load();
    }
  });

  addEventListener("input", (event) => {
    const field = event.target as HTMLInputElement;
    const { name, value } = field;
    if (name === "by") store("by", value);
    else if (name === "note" || name === "output") change({ [name]: value });
    else if (field.dataset.path) {
      const slot = slotOf(field, draft().output ?? original());
      if (!slot) return;
      slot.holder[slot.key] = valueIn(field);
      change({ output: JSON.stringify(slot.data, null, 2) });
    } else if (name) {
      params.set(name, value);
      params.set("view", "all");
      params.delete("item");
      void load();
    }
  });

  // Space is part of ordinary typing, so it must not press a button that a stray letter has chosen.
  for (const type of ["keydown", "keyup"] as const) {
    addEventListener(type, (event) => {
      const isAnswer = (event.target as Element).matches("[data-do][data-key]:not([data-do=write])");
      if (event.key === " " && isAnswer) event.preventDefault();
    });
  }

  addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (key === "Escape") return find("#item h2")?.focus();
    if (event.repeat && key === "Enter" && (target as Element).matches("button")) return event.preventDefault();
    if ((target as Element).matches("input, textarea, select") || !/^[a-z/]$/.test(key)) return;
    const keyed = `:is(a, button)[data-key=${key}]:not(.edited .unless-edited, [hidden])`;
    const control = find(key === "/" ? "[name=q]" : key === "n" ? "[name=note]" : keyed);
    if (!control) return;
    event.preventDefault();
    isUnread = false;
    // An answer's key only chooses the button, and Enter presses it.
    if (control.matches("a, [data-do=write]")) control.click();
    else control.focus();
  });

  addEventListener("popstate", () => {
    params = new URLSearchParams(location.search);
    void load();
  });

  (function poll(): void {
    const isFilling = find("#standing[data-loading]");
    setTimeout(
      () => (pending > 0 || isSending || document.hidden ? poll() : load().then(poll)),
      isFilling ? POLL_MS / 5 : POLL_MS,
    );
  })();
  settle();
  reveal();
  void load();
}
