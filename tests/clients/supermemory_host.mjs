// A stand-in for OpenCode: it loads the plugin, makes each call that it is given, and prints the replies.
const origin = process.env.SUPERMEMORY_API_URL;
const realFetch = fetch;
// The plugin asks a package registry for its own latest version.
globalThis.fetch = (url, options) =>
  String(url.url ?? url).startsWith(`${origin}/`) ? realFetch(url, options) : Promise.reject(new Error("offline"));

const { SupermemoryPlugin } = await import("opencode-supermemory");
const hooks = await SupermemoryPlugin({ directory: process.cwd(), client: { provider: { list: async () => ({}) } } });

const replies = [];
for (const step of JSON.parse(process.argv[2])) {
  if (typeof step === "string") {
    const output = { message: { id: "m" }, parts: [{ type: "text", text: step }] };
    await hooks["chat.message"]({ sessionID: `s${replies.length}` }, output);
    replies.push(output.parts[0].text);
  } else {
    // A number stands for the id of that step's first hit.
    if (typeof step.memoryId === "number") step.memoryId = replies[step.memoryId].results[0].id;
    replies.push(JSON.parse(await hooks.tool.supermemory.execute(step)));
  }
}
console.log(JSON.stringify(replies));
