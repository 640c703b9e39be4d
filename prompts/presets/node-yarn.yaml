summary: Node.js with yarn
language: node
detect: [yarn.lock]
priority: 10
workspace: [package.json#workspaces]
setup: kin-install yarn && yarn install --frozen-lockfile
probe: npx --cache npx --yes yarn@1 --cache-folder yarn info ms version
gates:
  test: CI=true yarn test
  lint: yarn run lint
  lint-only: yarn run lint:check
  lint-check: yarn run lint-check
fallbacks:
  unit-test: CI=true yarn run test:unit
  typecheck: yarn run typecheck
  type-check: yarn run type-check
  build: yarn run build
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
  - Install with yarn only, and never edit its lock file by hand.
  - Await or return every promise.
  - In TypeScript, fix a type error rather than hide it with `any` or a comment.
