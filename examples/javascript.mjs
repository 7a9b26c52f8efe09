// Saves a turn, reads the context back, and chats through the proxy, with nothing but fetch (Node 18 or later).
// The key needs read, write and proxy.
import { randomUUID } from "node:crypto";

const { MEMSPACE_URL = "http://127.0.0.1:8000", MEMSPACE_SPACE, MEMSPACE_API_KEY } = process.env;
const scope = new URLSearchParams({ flow_id: "support", thread_id: "42" });

async function call(path, body) {
  const headers = { Authorization: `Bearer ${MEMSPACE_API_KEY}`, "Content-Type": "application/json" };
  // If you retry a write, send the same key again, and it is stored once.
  if (body) headers["Idempotency-Key"] = randomUUID();
  const response = await fetch(`${MEMSPACE_URL}/api/v1/spaces/${MEMSPACE_SPACE}/${path}?${scope}`, {
    method: body ? "POST" : "GET",
    headers,
    body: body && JSON.stringify(body),
  });
  if (!response.ok) throw new Error(`${response.status}: ${await response.text()}`);
  return response.json();
}

await call("messages", {
  messages: [
    { role: "user", content: "My order number is A-1042." },
    { role: "assistant", content: "Thank you. How can I help with it?" },
  ],
});

// context.messages is ready to send to a model of your own.
const context = await call("context");
console.log(`The context has ${context.messages.length} messages in ${context.tokens} tokens.`);

// Or let Memspace call the space's provider, and record both sides.
const completion = await call("openai/chat/completions", {
  messages: [{ role: "user", content: "What is my order number?" }],
});
console.log(completion.choices[0].message.content);
