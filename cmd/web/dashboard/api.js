// Requests to the server. The token is in sessionStorage which, unlike a cookie, no other port sees.

export const token = {
  get: () => sessionStorage.getItem("token"),
  set: (value) => sessionStorage.setItem("token", value),
  forget: () => sessionStorage.removeItem("token"),
};

export class ApiError extends Error {
  constructor({ message, hint }, status) {
    super(hint ? `${message}; ${hint}` : message);
    this.status = status;
  }
}

export function queryOf(keys) {
  const pairs = Object.entries(keys).flatMap(([key, value]) =>
    [value].flat().filter((each) => (each ?? "") !== "").map((each) => [key, each]));
  return pairs.length ? `?${new URLSearchParams(pairs)}` : "";
}

async function request(path, keys, options) {
  const headers = { Authorization: `Bearer ${token.get()}` };
  const response = await fetch(`v1/${path}${queryOf(keys)}`, { ...options, headers }).catch(() => {
    throw new ApiError({ message: "the server does not answer", hint: "'rmgr web' starts it" });
  });
  if (!response.ok) throw new ApiError((await response.json()).error, response.status);
  return response;
}

export const get = async (path, keys = {}, signal) => (await request(path, keys, { signal })).json();
export const post = async (path) => (await request(path, {}, { method: "POST" })).json();

// Calls `take` with each piece of text as it arrives, and returns at the end.
export async function stream(path, keys, signal, take) {
  const { body } = await request(path, keys, { signal });
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  for (let piece; !(piece = await reader.read()).done; ) take(piece.value);
}
