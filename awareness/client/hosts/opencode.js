// Awareness for OpenCode 1 and 2. `awareness install` writes this file, and `uninstall` removes it.
// It passes events to `awareness hook opencode`, and shows the model what comes back.
import { spawn } from "node:child_process"

const [program, ...args] = ["awareness"]
const touching = ["read"]
// Detached, so that the last event is not killed together with OpenCode.
const options = { stdio: ["pipe", "pipe", "ignore"], detached: true, timeout: 3000 }
const running = new Set()

// Resolves to the text for the model. A failure of any kind is no text.
function hook(payload) {
  const call = new Promise((resolve, reject) => {
    const child = spawn(program, args, options)
    const chunks = []
    child.on("error", reject).on("close", () => resolve(Buffer.concat(chunks).toString()))
    child.stdout.on("data", (chunk) => chunks.push(chunk))
    child.stdin.on("error", reject).end(JSON.stringify(payload))
  })
    .then((output) => JSON.parse(output).hookSpecificOutput.additionalContext)
    .catch(() => "")
    .finally(() => running.delete(call))
  running.add(call)
  return call
}

// What we add is put into each request, and never into OpenCode's own record.
class Conversation {
  recalled = new Map()
  warned = new Map()
  source = "clear"

  constructor(session_id, cwd) {
    this.about = { session_id, cwd }
  }

  send(hook_event_name, fields) {
    return hook({ ...this.about, hook_event_name, ...fields })
  }

  open() {
    return (this.opening ??= this.send("SessionStart", { source: this.source }))
  }

  async prompted(prompt_id, prompt) {
    this.busy = true
    await this.open()
    this.recalled.set(prompt_id, await this.send("UserPromptSubmit", { prompt_id, prompt }))
  }

  // The tool does not wait for this. The next request to the model does.
  touches(call, tool_name, tool_input) {
    if (!touching.includes(tool_name)) return
    this.warned.set(call, this.send("PreToolUse", { tool_name, tool_input }))
  }

  // These parts of a message, with `add(part, text)` in place of each whose call has a warning.
  withWarnings(parts, callOf, add) {
    const shown = async (part) => {
      const text = await this.warned.get(callOf(part))
      return text ? add(part, text) : part
    }
    return Promise.all(parts.map(shown))
  }

  stop() {
    return this.send("Stop", { context_window: { context_window_size: this.window } })
  }

  answered() {
    if (this.busy) this.stop()
    this.busy = false
  }

  compacted() {
    Object.assign(this, { opening: undefined, source: "compact", busy: true })
    this.recalled.clear()
    this.warned.clear()
  }

  // Calls `add(index, text)` for each text that belongs to one of these messages.
  async show(messages, add) {
    const first = messages.findIndex(({ role }) => role === "user")
    for (const [index, { id }] of messages.entries()) {
      const texts = [index === first && (await this.open()), this.recalled.get(id)]
      for (const text of texts.filter(Boolean)) add(index, text)
    }
  }
}

// It is told only about the files that it touches, and nothing of it is captured.
class SubAgent extends Conversation {
  async send(name, fields) {
    return name === "PreToolUse" ? super.send(name, fields) : ""
  }
}

// `describe(id)` gives a session's `parentID` and `directory`.
function conversations(describe) {
  const known = new Map()
  const create = async (id) => {
    const { parentID, directory } = await describe(id)
    return new (parentID ? SubAgent : Conversation)(id, directory)
  }
  return {
    get(id) {
      if (!known.has(id)) known.set(id, create(id).catch(() => void known.delete(id)))
      return known.get(id)
    },
    seen: async (id) => known.get(id),
    async close() {
      for (const each of known.values()) (await each)?.answered()
      await Promise.all(running)
    },
  }
}

function appended1(part, text) {
  const field = part.state.status === "error" ? "error" : "output"
  return { ...part, state: { ...part.state, [field]: `${part.state[field] ?? ""}\n\n${text}` } }
}

function appended2(part, text) {
  const { type, value } = part.result
  if (type === "content") return { ...part, result: { type, value: [...value, { type: "text", text }] } }
  const shown = typeof value === "string" ? value : JSON.stringify(value)
  return { ...part, result: { type: type === "error" ? type : "text", value: `${shown}\n\n${text}` } }
}

async function version1({ client }) {
  const all = conversations(async (id) => (await client.session.get({ path: { id } })).data)
  return {
    async "chat.message"({ sessionID }, { message, parts }) {
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic)
      await (await all.get(sessionID))?.prompted(message.id, typed.map((x) => x.text).join("\n\n"))
    },
    async "chat.params"({ sessionID, model }) {
      const conversation = await all.seen(sessionID)
      if (conversation) conversation.window = model?.limit?.context
    },
    async "tool.execute.before"({ sessionID, callID, tool }, { args }) {
      ;(await all.seen(sessionID))?.touches(callID, tool, args)
    },
    async "experimental.chat.messages.transform"(_, { messages }) {
      const about = messages.map(({ info }) => info)
      const conversation = await all.seen(about[0]?.sessionID)
      if (!conversation) return
      for (const [index, { info, parts }] of messages.entries()) {
        const shown = await conversation.withWarnings(parts, (part) => part.callID, appended1)
        messages[index] = { info, parts: shown }
      }
      await conversation.show(about, (index, text) => {
        const { info, parts } = messages[index]
        messages[index] = { info, parts: [...parts, { type: "text", text, synthetic: true }] }
      })
    },
    async "experimental.session.compacting"({ sessionID }) {
      await (await all.get(sessionID))?.send("PreCompact")
    },
    async event({ event: { type, properties } }) {
      if (type === "session.idle") (await all.seen(properties.sessionID))?.answered()
      if (type === "session.compacted") (await all.seen(properties.sessionID))?.compacted()
    },
    dispose: all.close,
  }
}

async function version2(host) {
  // Version 1 calls this too, and offers it no sessions.
  if (!host.session) return
  const all = conversations(async (sessionID) => {
    const { parentID, location } = await host.session.get({ sessionID })
    return { parentID, directory: location.directory }
  })
  const windowOf = async ({ id, providerID }) => {
    const { data } = await host.model.list()
    return data.find((model) => model.id === id && model.providerID === providerID).limit.context
  }
  await host.session.hook("prompt", async ({ sessionID, messageID, prompt }) => {
    await (await all.get(sessionID))?.prompted(messageID, prompt.text)
  })
  await host.tool.hook("execute.before", async ({ sessionID, id, tool, input }) => {
    ;(await all.get(sessionID))?.touches(id, tool, input)
  })
  await host.session.hook("context", async ({ sessionID, model, messages }) => {
    const conversation = await all.seen(sessionID)
    if (!conversation) return
    conversation.window = await windowOf(model).catch(() => undefined)
    for (const [index, message] of messages.entries()) {
      if (message.role !== "tool") continue
      const content = await conversation.withWarnings(message.content, (part) => part.id, appended2)
      messages[index] = { ...message, content }
    }
    await conversation.show(messages, (index, text) => {
      const message = messages[index]
      messages[index] = { ...message, content: [...message.content, { type: "text", text }] }
    })
  })
  await host.session.hook("compaction", async ({ sessionID }) => {
    const conversation = await all.get(sessionID)
    await conversation?.send("PreCompact")
    conversation?.compacted()
  })
  // This is awaited. The event below also tells of an interruption, but may come as OpenCode exits.
  await host.session.hook("experimental.idle", async ({ sessionID }) => {
    await (await all.seen(sessionID))?.stop()
  })
  const follow = async () => {
    for await (const { type, data } of host.event.subscribe()) {
      if (/^session\.execution\.(?!started)/.test(type)) (await all.seen(data.sessionID))?.answered()
    }
  }
  follow().catch(() => {})
  return all.close
}

export default { id: "awareness", server: version1, setup: version2 }
