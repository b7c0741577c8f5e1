// Numbered modules take their numbers from the absolute path, so no two checkouts would agree.
module.exports = { optimization: { moduleIds: "named", realContentHash: true } };
