summary: Node.js with yarn
detect: [yarn.lock]
priority: 10
setup: yarn install --frozen-lockfile
gates:
  test: CI=true yarn test
conventions:
  - Install with yarn only, and never edit its lock file by hand.
  - Await or return every promise.
  - In TypeScript, fix a type error rather than hide it with `any` or a comment.
