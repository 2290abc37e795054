// What the browser tells the server about its viewer. Over TLS, it is sent over nothing else.

export function setCookie(name, value, days) {
  const secure = location.protocol === "https:" ? "; secure" : "";
  document.cookie = `awareness_${name}=${encodeURIComponent(value)}; path=/; max-age=${days * 86400}; samesite=lax${secure}`;
}
