summary: Node.js with npm
detect: [package.json]
setup: if [ -f package-lock.json ]; then npm ci; else npm install --no-package-lock; fi
gates:
  test: CI=true npm test
  lint: npm run --if-present lint
conventions:
  - Install with npm only, and never edit its lock file by hand.
  - Await or return every promise.
  - In TypeScript, fix a type error rather than hide it with `any` or a comment.
