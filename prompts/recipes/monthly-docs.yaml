description: Where the docs no longer match the code, on the 1st
cron: "0 5 1 * *"
action: analyse
focus: docs
