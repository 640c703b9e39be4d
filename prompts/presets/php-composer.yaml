summary: PHP with Composer
language: php
detect: [composer.json]
setup: composer install --no-interaction
gates:
  test: composer test
  phpunit: vendor/bin/phpunit
  lint: composer lint
when:
  test: [composer.json#scripts.test]
  phpunit: [phpunit.xml* & !composer.json#scripts.test]
  lint: [composer.json#scripts.lint]
conventions:
  - Add a dependency with `composer require`, and never edit composer.lock by hand.
  - Declare parameter and return types.
