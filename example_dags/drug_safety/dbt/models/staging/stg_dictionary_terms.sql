select
    term_code,
    term_name,
    pt_code,
    pt_name,
    is_current,
    release as dictionary_release
from {{ source('dictionary', 'dictionary_terms') }}
