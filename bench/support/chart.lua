--- A bar chart of ratios on a logarithmic axis, as SVG.
local LEFT, TOP, ROW, PER_DOUBLING, LEAST, MOST = 150, 50, 22, 100, 0.5, 16

---@param ratio number
---@return number
local function x_of(ratio)
  return LEFT + PER_DOUBLING * math.log(math.max(LEAST, math.min(ratio, MOST)) / LEAST, 2)
end

---@param title string
---@param bars {name: string, ratio: number}[]
---@return string
return function(title, bars)
  local bottom, parts = TOP + ROW * #bars, {}
  local function add(format, ...)
    parts[#parts + 1] = format:format(...)
  end
  add('<svg xmlns="http://www.w3.org/2000/svg" width="%.0f" height="%d"', x_of(MOST) + 50, bottom + 30)
  add(' font-family="sans-serif" font-size="13">\n<rect width="100%%" height="100%%" fill="white"/>')
  add('<text x="10" y="25" font-size="15">%s</text>', title)
  for _, tick in ipairs { 0.5, 1, 2, 4, 8, 16 } do
    add('<path d="M%.0f %dV%d" stroke="%s"/>', x_of(tick), TOP - 5, bottom, tick == 1 and "black" or "#ddd")
    add('<text x="%.0f" y="%d" text-anchor="middle">%g&#215;</text>', x_of(tick), bottom + 18, tick)
  end
  for i, bar in ipairs(bars) do
    local y, from, to = TOP + ROW * (i - 1), x_of(math.min(bar.ratio, 1)), x_of(math.max(bar.ratio, 1))
    add('<text x="%d" y="%d" text-anchor="end">%s</text>', LEFT - 10, y + 13, bar.name)
    add(
      '<rect x="%.1f" y="%d" width="%.1f" height="16" fill="%s"/>',
      from,
      y,
      to - from,
      bar.ratio < 1 and "#c60" or "#27a"
    )
    add('<text x="%.1f" y="%d">%.2f</text>', to + 5, y + 13, bar.ratio)
  end
  return table.concat(parts, "\n") .. "\n</svg>\n"
end
