summary: Node.js with npm
language: node
detect: [package.json]
workspace: [package.json#workspaces]
more_setup:
  - run: if [ -f package-lock.json ]; then npm ci; else npm install --no-package-lock; fi
    when: [package.json~ependencies", package.json#workspaces, package.json#scripts.test]
probe: npm pack --cache npm ms
gates:
  test: CI=true npm test
  lint: npm run lint
  lint-only: npm run lint:check
  lint-check: npm run lint-check
fallbacks:
  unit-test: CI=true npm run test:unit
  typecheck: npm run typecheck
  type-check: npm run type-check
  build: npm run build
when:
  test: [package.json#scripts.test & !package.json~no test specified]
  lint: [package.json#scripts.lint & !package.json#scripts.lint:check & !package.json#scripts.lint-check]
  lint-only: [package.json#scripts.lint:check]
  lint-check: [package.json#scripts.lint-check]
  unit-test: ["package.json#scripts.test:unit"]
  typecheck: [package.json#scripts.typecheck]
  type-check: [package.json#scripts.type-check]
  build: [package.json#scripts.build]
conventions:
  - Install with npm only, and never edit its lock file by hand.
  - Await or return every promise.
  - In TypeScript, fix a type error rather than hide it with `any` or a comment.
