// A token lasts as long as the tab, and goes only to the dataset that it was given for: a link cannot lead it elsewhere.

export function tokenFor(url: string): string | undefined {
  return sessionStorage.getItem(keyOf(url)) ?? undefined;
}

export function keepToken(url: string, token: string): void {
  sessionStorage.setItem(keyOf(url), token);
}

function keyOf(url: string): string {
  return `edgefunnel:token:${url}`;
}
