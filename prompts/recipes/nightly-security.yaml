description: Security audit, on each night after the code changed
cron: "0 3 * * *"
action: analyse
focus: security
depth: detailed
