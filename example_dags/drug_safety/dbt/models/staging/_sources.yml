version: 2

sources:
  - name: case_intake
    description: The safety database, copied every night by the safety_load DAG.
    schema: raw
    config:
      loaded_at_field: loaded_at
      meta:
        owner: case_processing
    tables:
      - name: adverse_events
        description: The events reported in the last twelve months.

  - name: dictionary
    description: The medical dictionary. Each release replaces the one before.
    schema: raw
    config:
      loaded_at_field: loaded_at
      meta:
        owner: medical_coding
    tables:
      - name: dictionary_terms
        description: >
          Every term with its preferred term. A release never deletes a term. It marks it as no longer
          current, which means that coders may not choose it for a new event.
