summary: Node.js with pnpm
detect: [pnpm-lock.yaml]
priority: 10
setup: pnpm install --frozen-lockfile
gates:
  test: CI=true pnpm test
  lint: pnpm run --if-present lint
conventions:
  - Install with pnpm only, and never edit its lock file by hand.
  - Await or return every promise.
  - In TypeScript, fix a type error rather than hide it with `any` or a comment.
