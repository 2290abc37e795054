"""Secrets that can be told by their own shape."""

import re

from awareness.core.redaction import values

# How vendors' tokens begin. Most of these are also in the rules of Gitleaks 8.30, against which
# the list was checked. A public key, such as Stripe's pk_live_, is no secret.
_PREFIXES = r"""
    awt?_ sm_(?!project_)(?=\w{40}) sm_[aps]at_
    sk- sk_(?=[A-Za-z0-9]{32}) [rs]k_(?:live|test|prod)_ whsec_ gsk_ xai- pplx- r8_ hf_ api_org_
    nvapi- tvly- pcsk_ lsv2_(?:pt|sk)_ fw_(?=\w{22}) csk- jina_
    gh[oprsu]_ github_pat_ gl(?:pat|ptt|rt|dt|ft|imt|oas|cbt|soat|ffct|agent)- GR1348941
    ATATT3 ATBB ATCTT3 sgp_ lin_api_ ntn_ figd_ PMAK- rdme_ sq[apu]_ CCIPAT_ bkua_ dckr_pat_
    npm_ pypi- rubygems_ CLOJARS_ AKCp cmVmd oy2(?=[a-z0-9]{43})
    xox[abeoprs]- xoxe\.xox[bp]- xapp- xkeysib- xsmtpsib- re_(?=\w{8}_\w{24}) key-(?=[0-9a-f]{32}\b)
    AIza ya29\. GOCSPX- 1//0 ABSK bedrock-api-key- LTAI do[opr]_v1_ HRKU- fo1_ fm[12][ar]?_ nfp_
    rnd_ vc[pk]_ sbp_ sb_secret_ napi_ pscale_(?:tkn|pw|oauth)_ dapi(?=[0-9a-f]{32}) tk-us- AVNS_
    4b1d(?=[A-Za-z0-9]{38}\b)(?=\w{0,37}[G-Z]) ZXlKaGJHY2lPaU
    hv[bsr]\. dp\.(?:pt|st|sa|ct)\. ops_(?=eyJ) pul- pnu_ ico- tskey- sha256~ AGE-SECRET-KEY-1
    glc_ glsa_ eyJrIjoi sntry[su]_ dt0c01\. NRAK- phx_ p8e- fio-u- EZ[AT]K duffel_(?:test|live)_
    shp(?:at|ca|pa|ss)_ sq0(?:atp|csp)- EAA[ACM](?=\w{56}) shippo_(?:live|test)_ FLWSECK(?:_TEST)?-
    pat-(?:na|eu)\d- secret_(?=[A-Za-z0-9]{43}) s-s4t2(?:ud|af)- LS0tLS1CRUdJTiB(?:SU0Eg|FQyB|QUkl)
""".split()  # noqa: SIM905
_SHAPES = r"""
    (?:AKIA|ASIA|ABIA|ACCA|A3T[A-Z0-9])[A-Z0-9]{16}\b
  | (?:[st]k\.)?eyJ[\w-]{8,600}+\.(?:eyJ[\w-]{8,}+\.[\w-]{8,} | \.?[\w-]{16,}+(?:\.[\w-]++)*)
  | SG\.[\w-]{16,32}\.[\w-]{30,} | SK[0-9a-fA-F]{32}\b | API-[A-Z0-9]{26}\b
  | (?<!\.)s\.(?=[A-Za-z]{0,23}\d)[A-Za-z0-9]{24}\b | [A-Za-z0-9]{14}\.atlasv1\.[\w=-]{60,}
  | (?:bot)?\d{8,10}:AA[\w-]{33} | [MNO][\w-]{23,27}\.[\w-]{6}\.[\w-]{27,}
  | [\w~.]{3}\dQ~[\w~.-]{31,34} | pat[A-Za-z0-9]{14}\.[0-9a-f]{64}
  | [ps]at\.[\w-]{22}\.[A-Za-z0-9]{24}\.[A-Za-z0-9]{20} | v1\.0-[0-9a-f]{24}-[0-9a-f]{146}
  | eyJhdXRocyI6[\w+/]{20,}=*
  | A3-[A-Z0-9]{6}(?:-[A-Z0-9]{5,11}){4,5} | [A-Za-z0-9]{6}_[A-Za-z0-9]{29}_mmk
"""
# A token may follow an escaped character, as in \n or %20. Its body may go on in base64.
_TOKEN = re.compile(
    rf"""(?:(?<![A-Za-z0-9]) | (?<=\\[nrt]) | (?<=%[0-9A-F]{{2}}))
         (?: {_SHAPES} | (?:{"|".join(_PREFIXES)})(?P<body>
               (?<=glc_)[\w+/=]{{32,}} | (?=\w{{0,200}}[+/])[A-Za-z0-9+/]{{100,}}+=*
             | [\w-]{{16,}}+(?:\.(?=[\w-]{{0,40}}\d)[\w-]{{9,}}+)*+ ))""",
    re.VERBOSE | re.ASCII,
)
# Every token lies in one of these, which are few, and far quicker to find.
_LONG_WORD = re.compile(r"[\w.~+/=:-]{19,}", re.ASCII)

# A key that was cut short has no END line, so the body is matched by its shape.
_PRIVATE_KEY = re.compile(
    r"""-----BEGIN[A-Z ]{0,30}PRIVATE\ KEY[A-Z ]{0,10}-----
        (?:(?:[\s>"',]|\\{1,2}[nr])*+(?:[A-Za-z-]{1,20}:\ [\w,. -]{1,80}$|[A-Za-z0-9+/=]{16,}+))++
        (?:[\sA-Za-z0-9+/=\\>"',]{0,40}-----END[A-Z ]{0,40}-----)?
      | Private-Lines:\ \d+(?:\s++[A-Za-z0-9+/=]{16,}+)++""",
    re.VERBOSE | re.MULTILINE,
)


def find(text: str) -> list[tuple[int, int]]:
    return [
        token.span()
        for word in _LONG_WORD.finditer(text)
        for token in _TOKEN.finditer(text, *word.span())
        if not (token["body"] and values.stands_for_token(token["body"]))
    ]


def find_private_keys(text: str) -> list[tuple[int, int]]:
    if "PRIVATE KEY" not in text and "Private-Lines" not in text:
        return []
    return [key.span() for key in _PRIVATE_KEY.finditer(text)]
