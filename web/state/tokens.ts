// A token lasts as long as the tab, and goes only to the dataset that it was given for: a link cannot lead it elsewhere.

export function tokenFor(url: string): string | undefined {
  return sessionStorage.getItem(keyOf(url)) ?? undefined;
}

export function keepToken(url: string, token: string): void {
  sessionStorage.setItem(keyOf(url), token);
}

export function forgetToken(url: string): void {
  sessionStorage.removeItem(keyOf(url));
}

function keyOf(url: string): string {
  return `edgefunnel:token:${url}`;
}
