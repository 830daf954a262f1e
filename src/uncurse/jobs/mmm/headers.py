"""What ad platforms and shops call their columns, as patterns over a name's words."""

DATES = (
    r"(segments )?(date|day)|by day|stat time day|tag|datum|jour|fecha|día",
    r"(year )?(week|month)|week (start|starting|of)|date start|time period",
    r"reporting starts|start( date)?|berichtsstart",
)
"""In order of preference."""
STARTS = rf"{DATES[2]}|date start"
ENDS = r"reporting ends|end( date)?|date stop|berichtsende"
COST = (
    r"(metrics |total |ad |ads |google ads |media |advertiser ad )?(costs?|spend|spent)"
    r"( micros| [a-z]{3})?(?<! per)(?<! cpm)(?<! cpc)(?<! cpa)"
    r"|(amount spent|ausgegebener betrag|importe gastado|montant dépensé)( [a-z]{3})?"
    r"|kosten|coût|coste|costo"
)
CHANNEL = r"(media |marketing )?channel( name)?"
CAMPAIGN = r"(session )?(google ads )?campaign( name)?|kampagne(nname)?|campagne|campaña"
GEO = r"geo|region( matched)?|dma( region)?|state|country( territory)?|market"
EXPOSURES = (r"(metrics |ad |ads |google ads )?impr(essions)?", r"(metrics |link |ads )?clicks")
CURRENCY = r"(account )?currency( code)?"
USUAL = (COST, CHANNEL, CAMPAIGN)
TOTALS = r"(grand |sub ?)?totals?|totale|totaal|tot|ttl|sum|all|overall|combined|gesamt"
"""A word that marks a column or a row as the sum of others."""
