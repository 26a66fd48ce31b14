// Text only ever enters the page as text nodes, so nothing from a picture or a model can become markup.

export function byId<Found extends HTMLElement = HTMLElement>(id: string): Found {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the page has no element "${id}"`);
  return found as Found;
}

export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]> = {},
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** The value of the checked radio button in a group. */
export function choiceIn(group: HTMLElement): string {
  return group.querySelector<HTMLInputElement>(':checked')?.value ?? '';
}

export function fillTable(table: HTMLTableElement, headings: readonly string[], rows: (Node | string)[][]): void {
  const head = element('tr', {}, ...headings.map((heading) => element('th', { scope: 'col' }, heading)));
  const body = element('tbody');
  for (const cells of rows) body.append(element('tr', {}, ...cells.map((cell) => element('td', {}, cell))));
  table.replaceChildren(element('thead', {}, head), body);
}

export function bar(share: number): HTMLElement {
  const made = element('span', { className: 'bar' });
  made.style.setProperty('--share', String(share));
  return made;
}

/** Makes a link save a blob, and frees the one that it held. Returns the blob's URL. */
export function offerDownload(link: HTMLAnchorElement, blob: Blob, name: string): string {
  URL.revokeObjectURL(link.href);
  return Object.assign(link, { href: URL.createObjectURL(blob), download: name, hidden: false }).href;
}

/** Makes a button open a hidden file field. */
export function onPick(button: HTMLElement, field: HTMLInputElement, take: (files: File[]) => void): void {
  button.addEventListener('click', () => field.click());
  field.addEventListener('change', () => {
    const files = [...(field.files ?? [])];
    // Or else choosing the same file again would be no change.
    field.value = '';
    if (files.length > 0) take(files);
  });
}
