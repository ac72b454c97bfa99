/* The page's style sheet. Colour never carries a meaning alone: a word or a dash goes with it. */
#include "mvdiag/view/html/html.h"

static const char *const rules[] = {
    ":root{--ink:#1d2430;--faint:#5b6575;--rule:#d7dce3;--pale:#f4f6f8;--red:#b42318;",
    "--amber:#93600b;--blue:#1f5fae;--green:#1a7342;--mono:ui-monospace,Menlo,Consolas,monospace}",
    "body{margin:0 auto;max-width:1000px;padding:24px;color:var(--ink);background:#fff;",
    "font:15px/1.5 system-ui,sans-serif;overflow-wrap:anywhere}",
    "h1{font-size:21px;margin:0}h3{font-size:16px;margin:0 0 6px}p{margin:6px 0}",
    "h2{font-size:18px;margin:34px 0 10px;padding-bottom:4px;border-bottom:1px solid var(--rule)}",
    "nav{margin-top:12px}nav a{margin-right:16px;color:var(--blue);display:inline-block}",
    ".faint,figcaption,footer{color:var(--faint);font-size:13px}footer{margin-top:34px}",
    ".error{--tone:var(--red);--tint:#fde8e6}.warning{--tone:var(--amber);--tint:#fdf1d6}",
    ".note{--tone:var(--blue);--tint:#e4eefb}.well{--tone:var(--green);--tint:#e3f4ea}",
    "#verdict{margin-top:14px;padding:12px 16px;border-radius:6px;background:var(--tint)}",
    "#verdict strong{font-size:18px}",
    ".badge{padding:1px 8px;margin-right:8px;border-radius:4px;background:var(--tone);color:#fff;",
    "font-size:13px;font-weight:600;white-space:nowrap}",
    "article{margin:16px 0;padding-left:16px;border-left:4px solid var(--tone)}",
    "code,pre,.stacks{font:13px/1.5 var(--mono)}ul{margin:6px 0;padding-left:22px}",
    "pre{margin:4px 0 10px;padding:6px 10px;background:var(--pale);overflow-x:auto}",
    "mark{display:block;background:var(--tint);color:inherit;font-weight:600}",
    "table{border-collapse:collapse;margin:8px 0;font-size:14px}",
    "th,td{padding:3px 22px 3px 0;border-bottom:1px solid var(--rule);text-align:left;",
    "vertical-align:top}th{color:var(--faint);font-weight:600}",
    "summary{cursor:pointer;color:var(--blue)}",
    ".pair{display:flex;flex-wrap:wrap;gap:14px 28px}",
    "figure{margin:0;flex:0 1 480px;break-inside:avoid}",
    "svg{display:block;max-width:100%;height:auto;font-size:12px;fill:var(--ink)}",
    "#waits svg{margin:0 auto;font-size:13px;text-anchor:middle}",
    ".box rect{fill:var(--pale);stroke:var(--faint)}.box .name{font-weight:700;font-size:14px}",
    ".box.cause rect{fill:#fde8e6;stroke:var(--red);stroke-width:2.5}",
    ".box.stuck rect{fill:#fdf1d6;stroke:var(--amber)}",
    ".box.waiting rect{fill:#e4eefb;stroke:var(--blue)}",
    ".box .role{font-size:10px;letter-spacing:1px;text-transform:uppercase;fill:var(--faint)}",
    ".box.cause .role{fill:var(--red);font-weight:700}",
    ".arrow{fill:none;stroke:var(--ink);stroke-width:1.6;marker-end:url(#head)}",
    ".arrow.open{stroke-dasharray:7 4}.arrow.choice{stroke-dasharray:2 4}",
    ".arrow.lost{stroke:var(--red);stroke-width:3;marker-end:url(#red-head)}",
    ".label{font-size:12px;paint-order:stroke;stroke:#fff;stroke-width:6;stroke-linejoin:round}",
    ".label.lost{fill:var(--red);font-weight:700}#red-head{fill:var(--red)}",
    ".frame{fill:none;stroke:var(--rule)}.end{text-anchor:end}.middle{text-anchor:middle}",
    ".cells{shape-rendering:crispEdges}",
    ".allocated{fill:#e4eefb;stroke:var(--blue)}.in-use{fill:var(--blue)}",
    ".limit{stroke:var(--red);stroke-dasharray:5 3}.starved{fill:#f0a39b}",
    ".stacks,.stacks ul{list-style:none;margin:0;padding:0}",
    ".stacks ul{margin-left:6px;padding-left:14px;border-left:1px solid var(--rule)}",
    ".stacks b{color:var(--blue)}.stacks li{margin-top:4px}",
    "@media print{nav{display:none}*{print-color-adjust:exact}}",
};

void html_print_style(void)
{
    puts("<style>");
    for (size_t index = 0; index < LENGTH_OF(rules); index++)
        puts(rules[index]);
    puts("</style>");
}
