// Texts that outlive a reload. Where the browser blocks storage, they last as long as the page.
const inPage = new Map<string, string>();

export function recall(key: string): string | undefined {
  try {
    return inPage.get(key) ?? localStorage.getItem(`weft ${key}`) ?? undefined;
  } catch {
    return undefined;
  }
}

export function remember(key: string, text: string): void {
  inPage.set(key, text);
  try {
    localStorage.setItem(`weft ${key}`, text);
  } catch {
    // The page's own copy remains.
  }
}
