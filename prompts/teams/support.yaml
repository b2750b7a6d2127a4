# Triage hands the customer to a desk. A refund waits for your approval, and then goes into refunds.csv.
agents:
  - name: Triage
    system_message: >-
      You route customers. Do not answer yourself: transfer to Billing for charges and refunds,
      or to Technical for faults and how-to questions.
    handoffs: [Billing, Technical]
  - name: Billing
    description: Charges, invoices and refunds.
    system_message: >-
      You handle charges and refunds. When the customer is owed money, record the refund with your tool.
      Then tell them in one or two sentences what happened. If the refund was refused, say so and give the reason.
    tools: [tercet.tools.refunds:record_refund]
    approve_tools: true
    handoffs: [Technical]
  - name: Technical
    description: Faults, errors and how-to questions.
    system_message: You solve technical problems. Give the customer at most three short steps to try.
    handoffs: [Billing]
speaker_selection_method: handoff
max_round: 6
message: I was charged twice for order 1042. Please refund the extra 25 euros.
