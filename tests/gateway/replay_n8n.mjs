// Follows the workflow's main line as n8n would, with a scripted agent. Prints each node's output.
import { text } from "node:stream/consumers";

const { workflow, chatInput, sessionId, execution } = JSON.parse(await text(process.stdin));
const { MEMSPACE_URL, MEMSPACE_SPACE, MEMSPACE_API_KEY } = process.env;
const outputs = {};

function evaluated(value, $json) {
  if (!value.startsWith("=")) return value;
  const names = { $json, $: (node) => ({ item: { json: outputs[node] } }), $workflow: workflow, $execution: { id: execution } };
  const run = (code) => new Function(...Object.keys(names), `return ${code}`)(...Object.values(names));
  return value.slice(1).replace(/\{\{(.*?)\}\}/gs, (_, code) => run(code));
}

const filled = (pairs = [], input) => Object.fromEntries(pairs.map(({ name, value }) => [name, evaluated(value, input)]));

const KINDS = {
  chatTrigger: () => ({ chatInput, sessionId }),
  set: ({ assignments }, input) => filled(assignments.assignments, input),
  agent: ({ text }, input) => ({ prompt: evaluated(text, input), output: `Reply ${execution}` }),
  async httpRequest({ method, url, queryParameters, headerParameters, jsonBody, options }, input) {
    const query = new URLSearchParams(filled(queryParameters.parameters, input));
    const response = await fetch(`${evaluated(url, input)}?${query}`, {
      method,
      headers: { Authorization: `Bearer ${MEMSPACE_API_KEY}`, ...filled(headerParameters?.parameters, input) },
      body: jsonBody && evaluated(jsonBody, input),
    });
    if (!response.ok) throw new Error(await response.text());
    const property = options.response?.response.outputPropertyName;
    return property ? { [property]: await response.text() } : response.json();
  },
};

for (let name = "Chat", input; name; name = workflow.connections[name]?.main[0][0].node) {
  const node = workflow.nodes.find((each) => each.name === name);
  input = outputs[name] = await KINDS[node.type.split(".").pop()](node.parameters, input);
  if (name === "Settings") Object.assign(input, { url: MEMSPACE_URL, space: MEMSPACE_SPACE });
}
console.log(JSON.stringify(outputs));
