// `npm run build -- URL`: take the types from a running server's OpenAPI document, then compile the client.

import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { createRequire } from "node:module";

import openapiTS, { astToString } from "openapi-typescript";

const url = process.argv[2] ?? process.env.WELLWORN_URL;
if (!url) {
  console.error("Name a running server: npm run build -- http://127.0.0.1:8765");
  process.exit(1);
}
const types = await openapiTS(new URL("/openapi.json", url), { defaultNonNullable: false });
writeFileSync("src/schema.ts", astToString(types));
execFileSync(process.execPath, [createRequire(import.meta.url).resolve("typescript/bin/tsc")], { stdio: "inherit" });
