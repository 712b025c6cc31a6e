import type { Dom } from "../in-page.js";

/** A text node, or the text that a form control shows. */
export interface Piece {
  element: Element;
  /** Absent for a form control. */
  node?: Text;
  text: string;
  /** Outside the rule, but still hidden while the backgrounds of its neighbours are pictured. */
  exempt: boolean;
}

/**
 * Runs in the page. Lists the text, and which of it W3C's rule "Text has minimum contrast" (afw4f7) leaves out:
 * disabled widgets and their labels, what is not language, and what is not in an HTML element.
 */
export function findPieces(dom: Dom, exclude: readonly string[]): Piece[] {
  const WIDGET_ROLES =
    /^(button|checkbox|columnheader|combobox|grid|gridcell|group|link|listbox|menu|menubar|menuitem\w*|option|radio|radiogroup|row|rowheader|scrollbar|searchbox|slider|spinbutton|switch|tab|tablist|textbox|toolbar|tree|treegrid|treeitem)$/;
  const { elements, texts } = dom.walk();

  const isWidget = (element: Element) =>
    element.matches("a[href], button, input, select, textarea, fieldset, optgroup, option, summary, details") ||
    WIDGET_ROLES.test(element.getAttribute("role")?.trim().split(/\s+/)[0]?.toLowerCase() ?? "");
  const isDisabled = (element: Element) =>
    element.matches(":disabled") || dom.withAncestors(element).some((each) => each.matches('[aria-disabled="true" i]'));
  const labelledBy = (element: Element) =>
    (element.getAttribute("aria-labelledby")?.split(/\s+/) ?? []).flatMap(
      (id) => (element.getRootNode() as Document).getElementById(id) ?? [],
    );

  const leftOut = new Set<Element>();
  for (const element of elements) {
    if (element.matches("[inert]") || exclude.some((selector) => element.matches(selector))) leftOut.add(element);
    if (!isWidget(element) || !isDisabled(element)) continue;
    for (const each of [element, ...labelledBy(element), ...((element as HTMLInputElement).labels ?? [])]) {
      leftOut.add(each);
    }
  }
  // What lies behind an open modal is inactive, and dimmed on purpose.
  const modal = elements.findLast((element) => {
    if (!element.matches('dialog:modal, [aria-modal="true"]')) return false;
    const { left, top, width, height } = element.getBoundingClientRect();
    const onTop = (element.getRootNode() as Document).elementFromPoint(left + width / 2, top + height / 2);
    return element.contains(onTop) && element.checkVisibility({ opacityProperty: true });
  });

  // The page's own text has been read by the time that there are stand-ins.
  const isStandIn = (element: Element) => element.localName.startsWith("harness-kit-");
  const hasStandIns = elements.some(isStandIn);

  /** A letter that stands for an icon, such as the X on a button named "Close". */
  const isIcon = (text: string, ancestors: Element[]) => {
    const widget = ancestors.find(isWidget);
    if (!widget || !/^[a-z]$/i.test(text) || widget.textContent?.trim() !== text) return false;
    const name = widget.getAttribute("aria-label") ?? labelledBy(widget)[0]?.textContent ?? "";
    return name.trim() !== "" && !name.toLowerCase().split(/\W+/).includes(text.toLowerCase());
  };
  const pieceOf = (element: Element | null, text: string, node?: Text): Piece[] => {
    if (element?.namespaceURI !== "http://www.w3.org/1999/xhtml" || text.trim() === "") return [];
    const ancestors = dom.withAncestors(element);
    const boxed = ancestors.find((each) => getComputedStyle(each).display !== "contents");
    if (!boxed?.checkVisibility() || getComputedStyle(element).visibility !== "visible") return [];
    const exempt =
      (hasStandIns && !isStandIn(element)) ||
      !/[\p{L}\p{N}]/u.test(text) ||
      ancestors.some((each) => leftOut.has(each)) ||
      (modal !== undefined && !ancestors.includes(modal)) ||
      isIcon(text.trim(), ancestors);
    return [{ element, node, text, exempt }];
  };

  const shownIn = (element: Element) => {
    const { localName, type, value, placeholder, selectedOptions, size, multiple } = element as HTMLSelectElement &
      Pick<HTMLInputElement, "placeholder">;
    if (localName === "select") return multiple || size > 1 ? "" : (selectedOptions[0]?.label ?? "");
    if (!/^(input|textarea)$/.test(localName) || /^(checkbox|radio|range|color|image|file)$/.test(type)) return "";
    if (type === ("password" as string) && value) return "password";
    return value || placeholder || (/^(submit|reset)$/.test(type) ? type : "");
  };
  return [
    ...texts.flatMap((node) => pieceOf(dom.parentOf(node), node.data, node)),
    ...elements.flatMap((element) => pieceOf(element, shownIn(element))),
  ];
}
