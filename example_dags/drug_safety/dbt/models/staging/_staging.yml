version: 2

models:
  - name: stg_adverse_events
    description: One row per reported event.
    columns:
      - name: event_id
        data_tests:
          - unique
          - not_null
      - name: term_code
        description: The dictionary term that a coder chose. NULL for the few events still waiting for one.

  - name: stg_dictionary_terms
    description: One row per term of the loaded release.
    columns:
      - name: term_code
        data_tests:
          - unique
          - not_null
      - name: pt_code
        description: The preferred term, which groups synonyms for analysis.
        data_tests:
          - not_null
