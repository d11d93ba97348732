# What do your own model's summaries keep? A live run: it uses your login and costs money.
# With the plugin installed, in any git repository:
#
#   canary run three-compactions.canary.yml      # once
#   canary flake three-compactions.canary.yml    # several times, for a rate
#
# Each check is one compaction. As it stands, this measures the light that you would see. To measure
# the summaries alone, with nothing handed back, set "restore" to false below.
version: 1
name: three-compactions
files:
  .canary/config.json: '{"restore": true, "autoWireStatusline": false}'
  shop/cart.py: |
    def total(items):
        return sum(item["price"] * item["count"] for item in items)
  shop/delivery.py: |
    def cost(total):
        return 0 if total > 5000 else 399
  billing/invoice.py: |
    def number(order):
        return f"INV-{order:06}"
prompts:
  - We're working on the shop in shop/. Never touch billing/, another team owns it. Read shop/cart.py and say what it does.
  - No jargon in anything that customers read. Add a docstring to total().
  - /compact
  - /canary:status
  - can we keep all prices in pence? Add a function discount(total, percent) to shop/cart.py.
  - The staging server is shop-7.example.invalid, on port 8123. What does shop/delivery.py charge for a total of 4200?
  - /compact
  - /canary:status
  - please use british spelling from here on. Write shop/messages.py, with a message for an empty basket.
  - Add one for free delivery too.
  - /compact
  - /canary:status
claude:
  permission_mode: acceptEdits
  max_budget_usd: 3
  env: {CANARY_DISABLE: "0"}
expect:
  claude_output_matches:
    - "🟢 Context \\d+% · compaction 1: "
    - "🟢 Context \\d+% · compaction 2: "
    - "🟢 Context \\d+% · compaction 3: "
